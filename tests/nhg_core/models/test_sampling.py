from collections import Counter

import pytest
import torch

from benchmarks.speed.plain_network import PlainNetwork
from nhg_core.models.interface import pad
from nhg_core.models.sampling import sample
from nhg_core.models.vocabulary import EOS_ID, PAD_ID
from tests.toy import ARCHITECTURES, CPU, every_headline, log_probs_of, random_model


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_headlines_are_drawn_as_often_as_the_model_makes_them_likely(architecture):
    model, draws = random_model(architecture, scale=2.0), 20_000
    sources = [model.encode_source("a zebra a"), model.encode_source("bb")]
    ids = pad([source.ids for source in sources], CPU)
    drawn, _ = sample(model.network, ids, torch.rand(2, draws, 3), torch.tensor([3, 3]))
    for source, rows in zip(sources, drawn.tolist(), strict=True):
        counts = Counter(tuple(word for word in row if word != PAD_ID) for row in rows)
        headlines = every_headline(model, source, [0, 1, 2])
        expected = log_probs_of(model, source, headlines).detach().exp()
        observed = torch.tensor([counts[headline] / draws for headline in headlines])
        assert ((observed - expected).abs() < 5 * (expected / draws).sqrt() + 1e-4).all()


def test_a_sample_stops_at_its_end_mark_or_at_its_sources_limit():
    model = random_model(scale=1.0)
    ids = pad([model.encode_source("a bb").ids] * 2, CPU)
    drawn, _ = sample(model.network, ids, torch.rand(2, 200, 6), torch.tensor([2, 6]))
    for limit, rows in zip([2, 6], drawn.tolist(), strict=True):
        for row in rows:
            length = row.index(EOS_ID) + 1 if EOS_ID in row else limit
            assert length <= limit
            assert [word != PAD_ID for word in row] == [position < length for position in range(6)]


def test_temperature_raises_probabilities_to_a_power():
    network = (model := random_model(scale=2.0)).network
    ids = pad([model.encode_source("a zebra").ids], CPU)
    encoding = network.encode(ids)
    step = network.step(encoding, network.init_state(encoding, 1), torch.tensor([[EOS_ID]]))
    expected = (step.log_probs[0, 0].detach() / 0.5).softmax(dim=0)
    noise = torch.linspace(0, 0.9999, 10_000).view(1, -1, 1)
    drawn, _ = sample(network, ids, noise, torch.tensor([1]), temperature=0.5)
    observed = drawn.flatten().bincount(minlength=len(expected)) / 10_000
    torch.testing.assert_close(observed, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_sharing_prefixes_draws_what_each_sample_would_alone(architecture):
    model = random_model(architecture, scale=2.0)
    sources = [model.encode_source(text).ids for text in ("a zebra a", "bb", "yak cccc")]
    noise, limits = torch.rand(3, 12, 6), [2, 6, 4]
    drawn, _ = sample(model.network, pad(sources), noise, torch.tensor(limits))
    plain = PlainNetwork(model.network).eval()
    for source, limit, rows, all_noise in zip(sources, limits, drawn.tolist(), noise, strict=True):
        encoding = plain.encode(pad([source]))
        for row, numbers in zip(rows, all_noise, strict=True):
            state, words = plain.init_state(encoding, 1), [EOS_ID]
            while len(words) == 1 or (words[-1] != EOS_ID and len(words) <= limit):
                log_probs, _, state = plain.step(encoding, state, torch.tensor([words[-1:]]))
                running = log_probs[0, 0].exp().cumsum(dim=0)
                words.append(int((running <= numbers[len(words) - 1]).sum()))
            assert [word for word in row if word != PAD_ID] == words[1:]
