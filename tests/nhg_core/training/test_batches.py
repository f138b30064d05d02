import os
import signal
import subprocess
import sys
from contextlib import closing
from itertools import count, islice, repeat
from unittest.mock import patch

import pytest

from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from nhg_core.training import batches as module
from nhg_core.training.batches import batches, prefetched
from tests.toy import random_model


@pytest.mark.parametrize("start", [1, 49, 50, 51, 85, 86, 160, 172])
def test_starting_at_a_step_gives_its_batches_and_reads_none_before(start, toy_corpus):
    model = random_model()
    with open_corpus(toy_corpus) as corpus:
        rows = corpus.split("train")
        expected = list(islice(batches(rows, model, 7, seed=1), start, start + 90))
        with patch.object(module, "make_pair", wraps=module.make_pair) as reading:
            order = batches(rows, model, 7, seed=1, start=start)
            first = next(order)
        assert [first, *islice(order, 89)] == expected
    assert reading.call_count <= 7 * 50  # one pool


def test_prefetching_gives_the_same_batches(toy_corpus):
    model = random_model()
    with open_corpus(toy_corpus) as corpus:
        orders = (batches(corpus.split("train"), model, 7, seed=1, start=30) for _ in range(2))
        with closing(prefetched(next(orders))) as ahead:
            assert list(islice(ahead, 60)) == list(islice(next(orders), 60))


def process_ids():
    while True:
        yield os.getpid()


def is_gone(process):
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


def test_prefetching_raises_a_fault_in_its_place_and_leaves_no_process():
    def order():
        yield from islice(process_ids(), 120)
        raise InputError("an empty side")

    ahead = prefetched(order())
    [child] = set(islice(ahead, 120))
    with pytest.raises(InputError, match="an empty side"):
        next(ahead)
    assert child != os.getpid()
    assert is_gone(child)


def test_the_prefetching_process_outlasts_stop_signals_until_it_is_closed():
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    with closing(prefetched(zip(process_ids(), count(), repeat(bytes(10_000))))) as ahead:
        child = next(ahead)[0]
        os.kill(child, signal.SIGINT), os.kill(child, signal.SIGTERM)
        assert [number for _, number, _ in islice(ahead, 200)] == list(range(1, 201))
        assert signal.pthread_sigmask(signal.SIG_BLOCK, ()) == mask
    assert is_gone(child)


def test_a_killed_prefetching_process_is_named():
    ahead = prefetched(zip(process_ids(), repeat(bytes(10_000))))
    os.kill(next(ahead)[0], signal.SIGKILL)
    with pytest.raises(InputError, match="was killed"):
        list(ahead)


@pytest.mark.slow
def test_the_prefetching_process_ends_when_training_is_killed():
    program = "import itertools, os; from nhg_core.training.batches import prefetched; "
    program += "ahead = prefetched(itertools.count()); next(ahead); os.kill(os.getpid(), 9)"
    # The output stays open for as long as either process lives.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (-signal.SIGKILL, b"")
