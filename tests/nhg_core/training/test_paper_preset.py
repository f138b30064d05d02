import pytest
import torch

from nhg_core.models.folder import Model
from nhg_core.text.config import TextConfig
from nhg_core.training.batches import make_pair
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood
from nhg_core.training.optimiser import OptimizerStep
from pipelines.settings import load_settings
from tests.toy import counted_vocabulary


def test_the_papers_model_builds_at_full_size_and_takes_a_step_of_each_objective():
    torch.manual_seed(0)
    paper = load_settings("paper")
    words = ["harn", "opens", "ferry", *(f"w{index}" for index in range(40_000))]
    vocabulary = counted_vocabulary([" ".join(words)], paper.model.vocabulary_size)
    model = Model.build(paper.model, vocabulary, TextConfig(), paper.decode)
    network = model.network
    assert network.source_words.weight.shape == network.output.words.weight.shape == (30_000, 600)
    assert network.decoder.rnn.hidden_size == network.encoder.back.hidden_size == 1_000

    pairs = [make_pair(model, "harn opened a ferry", "harn opens")]
    stages = [(paper.mle, MaximumLikelihood(network)), (paper.mrt, MinimumRisk(model, paper.mrt))]
    for stage, objective in stages:
        before = network.output.words.bias.detach().clone()
        assert objective.backward(pairs).isfinite()
        assert OptimizerStep(list(network.parameters()), stage).update()
        gain = network.output.words.bias.detach() - before
        assert gain[pairs[0].ids[0]] > 0  # the reference's words became likelier


@pytest.mark.parametrize("name", ["paper", "best"])
def test_a_gpu_preset_takes_a_larger_mrt_batch_in_one_group(name):
    plain, gpu = load_settings(name), load_settings(f"{name}-gpu")
    assert gpu.mle.batch_size >= 4 * plain.mle.batch_size
    assert gpu.mrt.batch_size >= 4 * plain.mrt.batch_size
    candidates = gpu.mrt.batch_size * (gpu.mrt.samples + gpu.mrt.include_reference)
    assert candidates <= gpu.mrt.candidate_budget


def test_the_papers_gpu_preset_keeps_the_network_and_gives_mrt_time():
    gpu = load_settings("paper-gpu")
    assert gpu.model == load_settings("paper").model
    assert gpu.mrt.patience * gpu.mrt.checkpoint_steps * gpu.mrt.batch_size >= 300_000
