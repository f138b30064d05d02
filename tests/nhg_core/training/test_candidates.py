from unittest.mock import patch

import pytest
import torch

from nhg_core.decoding.reranking import RankedHeadline
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.training.batches import make_pair
from nhg_core.training.candidates import VariedSearch, most_unlike
from nhg_core.training.config import MrtConfig
from tests.nhg_core.training.runs import Job, result
from tests.toy import random_model

VARIED = ["mrt.candidates=varied", "mrt.length_penalty=1", "mrt.sharpness=2", "mrt.kl_weight=0.1"]


def test_the_best_headline_comes_first_and_then_those_least_like_the_taken():
    texts = ["a b c", "a b c d", "x y z", "a b x", "x y z w"]
    ranked = [RankedHeadline(text, 0.0, 0.0) for text in texts]
    chosen = most_unlike(ranked, [set(text.split()) for text in texts], 3)
    assert [each.headline for each in chosen] == ["a b c", "x y z", "a b x"]
    assert most_unlike([], [], 3) == []


@pytest.mark.parametrize("architecture", ["small", "t5"])
def test_varied_candidates_keep_decodings_rules_and_begin_with_its_headline(architecture):
    model = random_model(architecture, scale=1.0)
    model.decode = DecodeConfig(beam=4, min_words=2, max_words=4, allow_repeats=False)
    search = VariedSearch(model, MrtConfig(candidates="varied", samples=4))
    [candidates] = search([make_pair(model, "a yak bb", "yak a")])
    [[decoded]] = HeadlineGenerator(model, model.decode).from_tokenized(["a yak bb"])
    assert next(iter(candidates)) == decoded.ids
    assert len(candidates) > 1
    assert all(2 <= len(text.split()) <= 4 for text in candidates.values())


def test_the_search_sees_each_update_of_a_weight_that_is_large_enough_to_be_converted():
    model = random_model("paper", words=[f"w{number}" for number in range(3_000)], scale=1.0)
    model.decode = DecodeConfig(max_words=2, precision="bfloat16")
    search = VariedSearch(model, MrtConfig(candidates="varied", samples=2))
    pairs = [make_pair(model, "w1 w2", "w1")]
    before = search(pairs)
    with torch.no_grad():
        model.network.output.words.weight.mul_(-50)
    assert search(pairs) == VariedSearch(model, MrtConfig(candidates="varied", samples=2))(pairs)
    assert search(pairs) != before


def test_each_source_is_searched_once_even_across_a_resume(short_corpus, half_trained, tmp_path):
    job, searched, real = Job(short_corpus, "mrt", half_trained), [], VariedSearch.__call__

    def counted(self, pairs):
        searched.extend(pair.article for pair in pairs)
        return real(self, pairs)

    job.run(tmp_path / "whole", *VARIED)
    with patch.object(VariedSearch, "__call__", counted):
        job.stop(11, tmp_path / "resumed", *VARIED)
        job.run(tmp_path / "resumed", *VARIED)
    assert len(searched) == len(set(searched)) == 57
    assert result(tmp_path / "resumed") == result(tmp_path / "whole")
    assert len(result(tmp_path / "whole")[2]["candidates/chosen_reward"]) == 16
