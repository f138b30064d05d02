"""Ceilings on what a recurrent network asks of the host, counted on the pretend device."""

from unittest.mock import patch

import pytest
import torch

from nhg_core.models.interface import pad
from nhg_core.models.sampling import sample
from nhg_core.models.vocabulary import EOS_ID
from tests.cuda.work import CUDA, pairs_of, toy
from tests.toy_systems import NEURAL

PRESETS = ("paper", "small")
NETWORKS = [*PRESETS, *(pytest.param(name, marks=pytest.mark.slow) for name in NEURAL)]


@pytest.mark.parametrize("name", NETWORKS)
@torch.no_grad()
def test_a_step_never_waits(name, gpu):
    with toy(name, CUDA) as model:
        network, sources = model.network.eval(), [pair.source for pair in pairs_of(model)]
        encoding = network.encode_sources(sources)
        state = network.init_state(encoding, 2)
        previous = torch.full((len(sources), 2), EOS_ID, device=CUDA)
        gpu.waits.clear()
        for shortlist in (None, 5):
            state = network.step(encoding, state, previous, shortlist).state
    assert not gpu.waits


@pytest.mark.parametrize("name", PRESETS)
def test_sampling_waits_once_a_step_also_while_sources_end(name, gpu):
    with toy(name, CUDA) as model:
        network = model.network.eval()
        sources = pad([pair.source.ids for pair in pairs_of(model)], CUDA)
        noise, limits = torch.full((3, 2, 3), 0.5, device=CUDA), pad([[1, 3, 2]], CUDA)[0]
        gpu.waits.clear()
        with patch.object(network, "step", wraps=network.step) as step:
            sample(network, sources, noise, limits)
    assert [len(call.args[2]) for call in step.call_args_list] == [3, 2, 1]
    assert gpu.waits.total() == 3, gpu.waits
