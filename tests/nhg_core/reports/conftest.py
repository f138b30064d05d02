import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.metrics import evaluate

SIZE = 40


@pytest.fixture(scope="package")
def sets():
    sources = [f"a storm shut port {n} on monday <script>alert({n})</script>" for n in range(SIZE)]
    references = [(f"storm shuts port {n}",) for n in range(SIZE)]
    return [
        EvaluationSet(
            name="validation", sources=sources, references=references, protocol="gigaword"
        ),
        EvaluationSet(name="test", sources=sources, references=references, protocol="gigaword"),
        EvaluationSet(
            name="duc2004", sources=sources, references=[r * 4 for r in references], protocol="duc"
        ),
    ]


@pytest.fixture(scope="package")
def headlines():
    """MLE is the better on validation, and MRT everywhere else."""
    exact, half = [f"storm shuts port {n}" for n in range(SIZE)], ["storm shuts"] * SIZE
    return {
        "lead": {name: ["a <unk>"] * SIZE for name in ("validation", "test", "duc2004")},
        "mle": {"validation": exact, "test": half, "duc2004": half},
        "mrt": {"validation": half, "test": exact, "duc2004": exact},
    }


@pytest.fixture(scope="package")
def metrics(sets, headlines):
    return evaluate(sets, headlines)
