"""What search and training rely on, for every architecture."""

import pytest
import torch
from torch import nn

from nhg_core.models.encoders import RecurrentEncoder
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID, PAD_ID, UNK_ID
from tests.toy import ARCHITECTURES, BACKBONES, CPU, gradient, log_probs_of, random_model

each_architecture = pytest.mark.parametrize("architecture", [*ARCHITECTURES, *BACKBONES])
ARTICLES = ["a zebra bb zebra a yak", "cccc", "bb <unk> a"]
HEADLINES = ["zebra a zebra yak", "bb", "unseen cccc cccc"]


def batch(model):
    sources = [model.encode_source(text) for text in ARTICLES]
    rows = [
        model.vocabulary.encode_target(text.split(), source if model.network.copies else None)
        for source in sources
        for text in HEADLINES
    ]
    return sources, pad([s.ids for s in sources], CPU), pad(rows, CPU).unflatten(0, (3, 3))


@each_architecture
def test_stepwise_scores_equal_teacher_forced_ones(architecture):
    network = (model := random_model(architecture)).network
    _, ids, headlines = batch(model)
    encoding = network.encode(ids)
    forced = network.score(encoding, headlines)
    state, previous = network.init_state(encoding, 3), torch.full((3, 3), EOS_ID)
    for position, words in enumerate(headlines.unbind(dim=2)):
        step = network.step(encoding, state, previous)
        state, previous = step.state, words.clamp(min=0)
        stepwise = step.log_probs.gather(2, previous[..., None])[..., 0] * (words != PAD_ID)
        torch.testing.assert_close(stepwise, forced[..., position], atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(step.log_probs.exp().sum(dim=-1), torch.ones(3, 3))
        assert (step.attention * (ids == PAD_ID)[:, None] == 0).all()


@each_architecture
def test_a_state_holds_nothing_that_a_sources_hypotheses_share(architecture):
    network = random_model(architecture).network
    width = 13  # of the sources, and of no other dimension
    encoding = network.encode(torch.randint(2, 5, (2, width)))
    assert all(len(part) == 2 for part in encoding if isinstance(part, torch.Tensor))
    state = network.init_state(encoding, 3)
    for word in (EOS_ID, 2):
        state = network.step(encoding, state, torch.full((2, 3), word)).state
        assert all(part.shape[:2] == (2, 3) for part in state)
        # A hypothesis may mark the source words that it has used, but holds no vector for each.
        assert not any(part.dim() > 3 and width in part.shape for part in state)


@each_architecture
def test_a_score_is_the_same_alone_and_in_a_padded_batch(architecture):
    model = random_model(architecture)
    sources, ids, headlines = batch(model)
    together = model.network.score(model.network.encode(ids), headlines).sum(dim=-1)
    for row, source in enumerate(sources):
        for column, words in enumerate(headlines[row].tolist()):
            alone = log_probs_of(model, source, [[word for word in words if word != PAD_ID]])
            torch.testing.assert_close(alone[0], together[row, column], atol=1e-4, rtol=1e-4)


@each_architecture
def test_smoothing_mixes_in_the_mean_log_probability_of_the_vocabulary(architecture):
    network = (model := random_model(architecture)).network
    if network.copies:  # leave only the softmax, which is what is smoothed
        nn.init.constant_(network.output.gate.bias, 1e4)
    _, ids, headlines = batch(model)
    encoding = network.encode(ids)
    first = network.step(encoding, network.init_state(encoding, 1), torch.full((3, 1), EOS_ID))
    log_probs = first.log_probs[..., : len(model.vocabulary)]
    mean = log_probs.nan_to_num(neginf=torch.nan).nanmean(dim=-1)  # without further end tokens
    plain, smoothed = (network.score(encoding, headlines, share) for share in (0.0, 0.25))
    torch.testing.assert_close(
        smoothed[..., 0], 0.75 * plain[..., 0] + 0.25 * mean, atol=1e-3, rtol=1e-3
    )
    assert (smoothed[headlines == PAD_ID] == 0).all()


@each_architecture
def test_an_unused_hypothesis_leaves_the_others_as_they_are(architecture):
    network = (model := random_model(architecture)).network
    _, ids, headlines = batch(model)
    encoding, words = network.encode(ids), headlines[..., 0]
    state = network.step(
        encoding, network.init_state(encoding, 3), torch.full((3, 3), EOS_ID)
    ).state
    is_used = torch.tensor([[1, 0, 1], [0, 0, 1], [1, 1, 1]]).bool()
    whole = network.step(encoding, state, words).log_probs
    part = network.step(encoding, state, words.masked_fill(~is_used, PAD_ID)).log_probs
    torch.testing.assert_close(part[is_used], whole[is_used], atol=1e-4, rtol=1e-4)
    assert not part.isnan().any()


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_the_two_way_encoder_equals_torchs_own_on_packed_sequences(cell):
    encoder = RecurrentEncoder(cell, 3, 4, bidirectional=True)
    plain = type(encoder.ahead)(3, 4, batch_first=True, bidirectional=True)
    back = {f"{name}_reverse": value for name, value in encoder.back.state_dict().items()}
    plain.load_state_dict(encoder.ahead.state_dict() | back)
    inputs, lengths = torch.randn(3, 5, 3), torch.tensor([5, 3, 1])
    is_word = torch.arange(5) < lengths[:, None]
    packed, last = plain(nn.utils.rnn.pack_padded_sequence(inputs, lengths, batch_first=True))
    expected, _ = nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)
    states, summary, _ = encoder(inputs, is_word)
    torch.testing.assert_close(states[is_word], expected[is_word])
    torch.testing.assert_close(summary, torch.cat([*(last[0] if cell == "lstm" else last)], dim=-1))


def test_copying_gives_each_unseen_word_the_attention_on_all_its_positions():
    model = random_model("small")
    nn.init.constant_(model.network.output.gate.bias, -100.0)
    source = model.encode_source("zebra yak zebra")
    encoding = model.network.encode(pad([source.ids], CPU))
    step = model.network.step(
        encoding, model.network.init_state(encoding, 1), torch.tensor([[EOS_ID]])
    )
    probs, attention = step.log_probs[0, 0].exp(), step.attention[0, 0]
    torch.testing.assert_close(probs[source.ids[0]], attention[0] + attention[2])
    torch.testing.assert_close(probs[source.ids[1]], attention[1])


@pytest.mark.parametrize("bias", [-1e4, 1e4])
def test_a_saturated_copy_gate_gives_a_finite_loss_and_gradient(bias):
    model = random_model("small")
    nn.init.constant_(model.network.output.gate.bias, bias)
    _, ids, headlines = batch(model)
    loss = -model.network.score(model.network.encode(ids), headlines).sum()
    loss.backward()
    assert loss.isfinite()
    assert gradient(model).isfinite().all()


def test_both_spellings_of_the_unknown_word_are_one_id_and_no_text_is_the_end_mark():
    model = random_model()
    assert model.encode_source("UNK <unk>").ids == [UNK_ID, UNK_ID]
    assert min(model.encode_source("</s> <s> <pad> unk").ids) >= len(model.vocabulary)


def test_a_gpus_autocast_never_reaches_torchs_recurrent_layers():
    model, seen = random_model("small"), set()
    for layer in model.network.modules():
        if isinstance(layer, nn.RNNBase):
            layer.register_forward_pre_hook(lambda *_: seen.add(torch.is_autocast_enabled("cuda")))
    torch.set_autocast_enabled("cuda", True)  # `torch.autocast` would refuse without a GPU
    try:
        model.network.encode(batch(model)[1])
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == {False}
