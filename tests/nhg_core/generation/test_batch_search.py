"""A search in a process that is short of memory, or that has set torch's switches."""

import pytest
import torch

from nhg_core.errors import InputError
from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor
from nhg_core.models import folder
from nhg_core.serving.answers import answer_all
from nhg_core.serving.schemas import HeadlineRequest
from tests.nhg_core.serving.running import MODEL
from tests.toy import stories

ARTICLES = [text for text, _ in stories(7)]
SHORTAGES = [
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    RuntimeError("CUDA error: out of memory"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    MemoryError(),
]


@pytest.fixture
def predictor():
    return Predictor.load(MODEL)


def leave_room(predictor, articles, error):
    encode = predictor.model.network.encode

    def bounded(sources, *details):
        if len(sources) > articles:
            raise error
        return encode(sources, *details)

    predictor.model.network.encode = bounded


def test_a_search_runs_once_the_program_has_switched_on_tf32(predictor):
    expected = predictor.headlines(ARTICLES, GenerationOptions())
    with torch.backends.flags(fp32_precision="tf32"):
        assert predictor.headlines(ARTICLES, GenerationOptions()) == expected


@pytest.mark.parametrize("error", SHORTAGES)
def test_a_batch_that_does_not_fit_is_searched_in_parts(error, predictor):
    expected = predictor.headlines(ARTICLES, GenerationOptions())
    assert len(set(expected)) > 1
    leave_room(predictor, 2, error)
    assert predictor.headlines(ARTICLES, GenerationOptions()) == expected


def test_no_room_for_one_article_is_named_and_is_not_the_clients_fault(predictor):
    leave_room(predictor, 0, SHORTAGES[0])
    with pytest.raises(InputError, match="the search ran out of memory: lower the beam"):
        predictor.headlines(ARTICLES, GenerationOptions())
    [outcome] = answer_all(predictor, [HeadlineRequest(articles=ARTICLES)])
    assert type(outcome) is RuntimeError


def test_another_fault_is_not_taken_for_a_lack_of_memory(predictor):
    leave_room(predictor, 2, RuntimeError("a bug"))
    with pytest.raises(RuntimeError, match="a bug"):
        predictor.headlines(ARTICLES, GenerationOptions())


def test_a_model_too_large_to_load_is_not_called_damaged(monkeypatch):
    monkeypatch.setattr(folder, "build_network", lambda *_: torch.empty(2**60))
    with pytest.raises(InputError, match="loading the model ran out of memory"):
        Predictor.load(MODEL)
