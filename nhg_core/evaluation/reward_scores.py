"""A run's systems under the reward that MRT trained for, beside measures that it did not."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from nhg_core.corpus.evaluation_set import EvaluationSet, LazyEvaluationSet, evenly_spaced_rows
from nhg_core.evaluation.faithfulness import word_checks
from nhg_core.evaluation.records import RewardScores, SystemReward
from nhg_core.evaluation.systems import System, headlines_at, stored_checks
from nhg_core.models.origin import Origin
from nhg_core.scoring.rouge import METRICS
from nhg_core.text.config import TextConfig
from nhg_core.training.config import MrtConfig
from nhg_core.training.rewards import PREFERENCE, Reward, means

_WATCHED = (*METRICS, "chrf", "support", "novelty")  # whether or not they are trained for
_MOST_ITEMS = 2_000  # of each set; a user's reward may be slow
_MOST_CHOICES = 300  # of those, for which each network is run on the CPU


def score_rewards(
    sets: Sequence[LazyEvaluationSet],
    systems: Mapping[str, System],
    origins: Mapping[str, Origin],
    config: MrtConfig,
    text: TextConfig,
) -> RewardScores:
    """Score the systems that have `origins` on an even sample of each set."""
    models = {name: systems[name] for name in origins}
    decides = any(origin.has_own_goal for origin in origins.values())
    weights, sizes, scores = Reward(config, text).weights, {}, {}
    for items in sets:
        rows = evenly_spaced_rows(items.size, _MOST_ITEMS)
        sample, headlines = items.take(rows), headlines_at(models, items.name, rows)
        reward = Reward(config, text, sample.is_as_written)
        stored = {name: own.take(rows) for name, own in stored_checks(models, items.name).items()}
        checks = stored or word_checks(sample, headlines)
        sizes[items.name], scores[items.name] = len(rows), dict[str, SystemReward]()
        for name, lines in headlines.items():
            parts = means(reward.item_parts(lines, sample, _WATCHED, checks[name].supports))
            if decides and config.preference_weight and sample.choice_rows:
                choices = sample.take(sample.choice_rows).sample(_MOST_CHOICES)
                parts[PREFERENCE] = _preference(models[name].model_url or "", choices)
                weights[PREFERENCE] = config.preference_weight
            scores[items.name][name] = SystemReward(total=reward.total(parts), parts=parts)
    return RewardScores(weights=weights, decides=decides, items=sizes, sets=scores)


def _preference(model_url: str, choices: EvaluationSet) -> float:
    # These import torch, which evaluation seldom needs.
    from nhg_core.models.folder import load_model
    from nhg_core.models.interface import HOST
    from nhg_core.training.feedback import preferences

    return fmean(preferences(load_model(model_url, HOST, entailment=False), choices))
