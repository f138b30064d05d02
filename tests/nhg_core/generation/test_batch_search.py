"""A search in a process that is short of memory, or that has set torch's switches."""

import pytest
import torch

from nhg_core.errors import InputError
from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor
from nhg_core.models import folder
from nhg_core.serving.batching import answer_all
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
def desk():
    return Predictor.load(MODEL)


def leave_room(desk, articles, error):
    encode = desk.model.network.encode

    def bounded(sources, *details):
        if len(sources) > articles:
            raise error
        return encode(sources, *details)

    desk.model.network.encode = bounded


def test_a_search_runs_once_the_program_has_switched_on_tf32(desk):
    expected = desk.headlines(ARTICLES, GenerationOptions())
    with torch.backends.flags(fp32_precision="tf32"):
        assert desk.headlines(ARTICLES, GenerationOptions()) == expected


@pytest.mark.parametrize("error", SHORTAGES)
def test_a_batch_that_does_not_fit_is_searched_in_parts(error, desk):
    expected = desk.headlines(ARTICLES, GenerationOptions())
    assert len(set(expected)) > 1
    leave_room(desk, 2, error)
    assert desk.headlines(ARTICLES, GenerationOptions()) == expected


def test_no_room_for_one_article_is_named_and_is_not_the_clients_fault(desk):
    leave_room(desk, 0, SHORTAGES[0])
    with pytest.raises(InputError, match="the search ran out of memory: lower the beam"):
        desk.headlines(ARTICLES, GenerationOptions())
    [outcome] = answer_all(desk, [HeadlineRequest(articles=ARTICLES)])
    assert type(outcome) is RuntimeError


def test_another_fault_is_not_taken_for_a_lack_of_memory(desk):
    leave_room(desk, 2, RuntimeError("a bug"))
    with pytest.raises(RuntimeError, match="a bug"):
        desk.headlines(ARTICLES, GenerationOptions())


def test_a_model_too_large_to_load_is_not_called_damaged(monkeypatch):
    monkeypatch.setattr(folder, "build_network", lambda *_: torch.empty(2**60))
    with pytest.raises(InputError, match="loading the model ran out of memory"):
        Predictor.load(MODEL)
