"""Ceilings on a backbone's kernels and waits. `test_pretend_device.py` runs them."""

import pytest
import torch

from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID
from tests.cuda.work import CUDA, pairs_of, toy
from tests.toy import CPU


@pytest.mark.parametrize("name", ["flan", "gemma2"])
@torch.no_grad()
def test_a_step_never_waits_and_gives_the_cpus_results(name, gpu):
    results = []
    for device in (CPU, CUDA):
        with toy(name, device) as model:
            network, sources = model.network.eval(), [pair.source for pair in pairs_of(model)]
            encoding = network.encode_sources(sources)
            state = network.init_state(encoding, 2)
            gpu.waits.clear()
            for rows in ([[EOS_ID] * 2] * 3, [[40, 41], [42], [43, 44]]):
                log_probs, _, state = network.step(encoding, state, pad(rows, device))
            assert not gpu.waits
            results.append(log_probs[:, 0].cpu())
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)
