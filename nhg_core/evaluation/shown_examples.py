"""The few examples that the terminal shows, with headlines as `nhg generate` prints them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from nhg_core.annotation.record import Annotations
from nhg_core.corpus.evaluation_set import EvaluationSet, LazyEvaluationSet
from nhg_core.evaluation.as_written import written_articles, written_headline, written_references
from nhg_core.evaluation.headline_folder import lead_headlines
from nhg_core.evaluation.metrics import ShownExample
from nhg_core.evaluation.systems import LEAD, System, headlines_at
from nhg_core.evaluation.word_maps import is_cheap_to_run
from nhg_core.logs import log


def shown_examples(
    items: LazyEvaluationSet, rows: Sequence[int], systems: Mapping[str, System]
) -> list[ShownExample]:
    """The examples at these rows of a set. `systems` includes the lead baseline."""
    sample, scored = items.take(rows), headlines_at(systems, items.name, rows)
    articles, references = written_articles(sample), written_references(sample)
    printed = {name: _printed(sample, scored[name], systems[name].model_url) for name in systems}
    printed[LEAD] = lead_headlines(replace(sample, sources=articles, is_as_written=True))
    return [
        ShownExample(
            set=items.name,
            line=row + 1,
            source=articles[index],
            reference=references[index][0],
            headlines={name: lines[index] for name, lines in printed.items()},
        )
        for index, row in enumerate(rows)
    ]


def _printed(items: EvaluationSet, scored: Sequence[str], model_url: str | None) -> list[str]:
    """For a few items, what `nhg generate` prints, given the headlines that were `scored`.

    A model of tokens searches under other rules for print, so it is run again where that is cheap.
    """
    if items.is_as_written:
        return list(scored)
    articles = written_articles(items)
    if model_url and is_cheap_to_run(model_url):
        try:
            return _generated(model_url, articles, items.annotations)
        except Exception as error:  # no example is worth losing a finished run for
            log.warning("evaluate: showing headlines as scored, since the model fails: %s", error)
    pairs = zip(scored, articles, strict=True)
    return [written_headline(tokens, article, items.language) for tokens, article in pairs]


def _generated(
    model_url: str, articles: Sequence[str], annotations: Sequence[Annotations] | None
) -> list[str]:
    from nhg_core.generation.headline_generator import HeadlineGenerator, top_headlines
    from nhg_core.models.folder import load_model
    from nhg_core.models.interface import HOST

    model = load_model(model_url, HOST)
    # Tags and trees describe the corpus's tokens, and are made again. A graph has no tokens.
    graphs = annotations and [Annotations(amr=own.amr) for own in annotations]
    generator = HeadlineGenerator(model, model.decode)
    return top_headlines(generator.from_articles(articles, annotations=graphs))
