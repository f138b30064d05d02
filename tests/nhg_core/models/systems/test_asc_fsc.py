from itertools import islice, product

import pytest
import torch

from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from nhg_core.models.interface import pad
from nhg_core.models.sampling import sample
from nhg_core.models.systems.asc_fsc import surrogate
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.training.batches import batches, with_unlabelled
from nhg_core.training.mle import MaximumLikelihood
from nhg_core.training.train import train
from tests.toy_systems import random_system, settings_of, source_of


@pytest.fixture
def toy():
    """A model, a source, and every compression that a sample of two steps can be."""
    model = random_system("asc-fsc")
    source = source_of(model, "a yak a bb")
    words = sorted(set(source.ids))
    return model, source, [(EOS_ID,), *product(words, [*words, EOS_ID])]


def test_the_pointer_picks_only_source_words_and_is_sampled_as_it_is_scored(toy):
    model, source, every = toy
    ids = pad([source.ids])
    log_q = model.network.terms(ids, [source], pad(every)[None])[0][0]
    torch.testing.assert_close(log_q.exp().sum(), torch.tensor(1.0))
    noise = torch.rand(1, 20_000, 2, generator=torch.Generator().manual_seed(0))
    [drawn], _ = sample(model.network.compressor, ids, noise, torch.tensor([2]))
    shares = torch.stack([(drawn == row).all(dim=1).float().mean() for row in pad(every)])
    torch.testing.assert_close(shares, log_q.exp(), atol=0.015, rtol=0)


def test_reinforce_gives_on_average_the_exact_bound_and_its_exact_gradient(toy):
    model, source, every = toy
    terms = model.network.terms(pad([source.ids]), [source], pad(every)[None])
    log_q, log_rebuilt, log_prior = (term[0].double() for term in terms)
    exact = (log_q.exp() * (log_rebuilt - 0.3 * (log_q - log_prior))).sum()
    draws = torch.tensor(list(product(range(len(every)), repeat=2)))
    estimates = surrogate(log_q[draws], log_rebuilt[draws], log_prior[draws], 0.3)
    expected = (log_q[draws].sum(dim=1).exp().detach() * estimates).sum()
    torch.testing.assert_close(expected, exact, atol=1e-4, rtol=1e-4)
    weights = dict(model.network.named_parameters())
    ours, theirs = (
        torch.autograd.grad(item, list(weights.values()), retain_graph=True, materialize_grads=True)
        for item in (expected, exact)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)
    moved = {name.split(".")[0] for name, item in zip(weights, theirs, strict=True) if item.any()}
    assert {"encoder", "decoder", "compressor", "rebuilder"} <= moved
    assert "prior" not in moved


def test_the_gradient_under_dropout_is_that_of_the_distribution_that_drew_the_samples(
    toy, monkeypatch
):
    model, source, every = toy
    network, compressions = model.network, pad(every)
    weights = list(network.parameters())
    terms = network.terms(pad([source.ids]), [source], compressions[None])
    log_q, log_rebuilt, log_prior = (term[0] for term in terms)
    exact = (log_q.exp() * (log_rebuilt - model.config.prior_weight * (log_q - log_prior))).sum()
    draws = torch.tensor(list(product(range(len(every)), repeat=2)))
    chances = []

    @torch.no_grad()
    def every_draw(compressor, sources, *_, examples):
        """Give each copy of the source another pair of samples, and note the pair's chance."""
        scores = compressor.score(compressor.encode(sources, examples), compressions[draws])
        chances.append(scores.sum(dim=(1, 2)).exp())
        return compressions[draws], None

    monkeypatch.setattr("nhg_core.models.systems.asc_fsc.sample", every_draw)
    network.train().set_dropout(0.5)
    network.rebuilder.set_dropout(0)  # its masks add noise to the signal, but no bias
    estimates = network.unlabelled_likelihood(pad([source.ids] * len(draws)), [source] * len(draws))
    ours, theirs = (
        torch.autograd.grad(item, weights, materialize_grads=True)
        for item in (chances[0] @ estimates, exact)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)
    assert all(module.training for module in network.modules())


def test_bare_articles_change_the_gradient_and_resume_where_they_stopped(toy_corpus):
    model = random_system("asc-fsc")
    with open_corpus(toy_corpus) as corpus:
        rows, _ = corpus.training_data()

        def order(start):
            return with_unlabelled(batches(rows, model, 4, 1, start), rows, model, 3, 1, start)

        whole, resumed = list(islice(order(0), 3)), next(order(2))
    assert whole[2] == resumed
    assert [bool(pair.ids) for pair in resumed] == [True] * 4 + [False] * 3
    gradients = []
    for pairs in (resumed, resumed[:4]):
        MaximumLikelihood(model.network).backward(pairs)
        gradients.append(model.network.encoder.ahead.weight_ih_l0.grad.clone())
        model.network.zero_grad()
    assert not torch.allclose(*gradients)


def test_bare_articles_are_refused_by_a_system_that_cannot_use_them(toy_corpus, tmp_path):
    with pytest.raises(InputError, match=r"mle\.unlabelled needs"):
        train(toy_corpus, str(tmp_path / "model"), settings_of("abs", "mle.unlabelled=2"), "mle")
