"""Run under torchrun: each process holds the context's gradient to the one it finds alone."""

from datetime import timedelta
from unittest.mock import patch

import pytest
import torch
import torch.distributed as dist

from nhg_core.errors import InputError
from nhg_core.runtime import RuntimeConfig
from nhg_core.training.batches import make_pair
from nhg_core.training.config import MrtConfig
from nhg_core.training.distributed.group import _GRADIENT_GROUPS, init_distributed
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood
from tests.toy import CPU, gradient, random_model

TEXTS = [("a yak bb", "yak a"), ("cccc", "cccc bb a a"), ("bb bb gnu a", "bb"), ("a", "a bb")]
# A budget of one source makes MRT call backward once for each.
MRT = MrtConfig(samples=12, sharpness=0.5, candidate_budget=13)


def objective(name, model):
    if name == "mle":
        return MaximumLikelihood(model.network)
    return MinimumRisk(model, MRT, noise=torch.Generator().manual_seed(1))


def compare(context, architecture, name):
    model = random_model(architecture, scale=2.0)
    alone, together = objective(name, model), objective(name, model)
    add_up = context.gradient_reducer(list(model.network.parameters()))
    for size in (4, 3, 1, 4):  # even shares, uneven ones, an empty one, and the step after it
        pairs = [make_pair(model, *pair) for pair in TEXTS[:size]]
        expected = alone.backward(pairs), gradient(model)
        with patch.object(dist, "all_reduce", wraps=dist.all_reduce) as reductions:
            actual = add_up(together.backward(pairs, context.shard)), gradient(model)
        sent = sum(call.args[0].numel() for call in reductions.call_args_list)
        assert sent == len(expected[1]) + 1  # each weight once, and the loss
        assert expected[1].norm() > 0.01
        torch.testing.assert_close(actual, expected, atol=1e-6, rtol=1e-4)


def give_up_on_a_process_that_hangs(context):
    """The deadline for gradients is not that for the leader's long tasks."""
    with patch.dict(_GRADIENT_GROUPS, cpu=("gloo", timedelta(seconds=5))):
        add_up = context.gradient_reducer([torch.nn.Parameter(torch.ones(2))])

    def wait_in_vain():
        with pytest.raises(InputError, match="lost the others"):
            add_up(torch.zeros(()))
        return "gave up"

    assert context.run_on_main(wait_in_vain) == "gave up"


if __name__ == "__main__":
    context = init_distributed(RuntimeConfig(), CPU)
    for architecture in ("paper", "small"):
        for name in ("mle", "mrt"):
            compare(context, architecture, name)
    give_up_on_a_process_that_hangs(context)
    print(f"equal in process {context.rank} of {context.world_size}\n", end="")
