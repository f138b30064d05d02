"""What the model answers for each article of a request, whichever protocol it came by."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from nhg_core.checks.support import Check
from nhg_core.decoding.reranking import RankedHeadline
from nhg_core.errors import InputError
from nhg_core.generation.predictor import Predictor, best_headline
from nhg_core.models.oom import OutOfMemoryError
from nhg_core.serving.schemas import Attribution, HeadlineRequest, ScoredHeadline

_WEIGHT_DIGITS = 4


class Answer(NamedTuple):
    """The result for one article."""

    headline: str  # empty if there is none
    check: Check  # of that headline, or the reason for none
    candidates: list[ScoredHeadline]  # best first
    words_read: int
    sentences: list[str]  # that the model read; only if the request asked for them


Outcome = list[Answer] | Exception


def answer_all(predictor: Predictor, requests: Sequence[HeadlineRequest]) -> list[Outcome]:
    """Answer requests that have the same options with one search.

    If that fails, each is tried alone, so that only the one at fault gets the error.
    """
    try:
        articles = [article for request in requests for article in request.articles]
        options = requests[0].options()
        ranked = predictor.generate(articles, options)
        checked = zip(ranked, predictor.check(articles, ranked, options), strict=True)
        return [
            _answers(predictor, request, list(islice(checked, len(request.articles))))
            for request in requests
        ]
    except BaseException as error:  # a tokenizer's panic is no Exception, and would end the queue
        if len(requests) == 1:
            return [_for_a_future(error)]
    return [outcome for request in requests for outcome in answer_all(predictor, [request])]


def _for_a_future(error: BaseException) -> Exception:
    """Wrap an error, as a future refuses StopIteration, and SystemExit stops the event loop."""
    if isinstance(error, InputError) and not isinstance(error, OutOfMemoryError):
        return error
    failure = RuntimeError("the search failed")
    failure.__cause__ = error
    return failure


def _answers(
    predictor: Predictor,
    request: HeadlineRequest,
    checked: list[tuple[list[RankedHeadline], list[Check]]],
) -> list[Answer]:
    answers = []
    for article, (ranked, checks) in zip(request.articles, checked, strict=True):
        scored = [
            ScoredHeadline(
                headline=c.headline, score=c.score, log_prob=c.log_prob, **check.to_json()
            )
            for c, check in zip(ranked, checks, strict=False)  # without any, a check says why
        ]
        words = len(ranked[0].source.words) if ranked and ranked[0].source else 0
        sentences = predictor.sentences_read(article) if ranked and request.sentences else []
        answers.append(Answer(best_headline(ranked), checks[0], scored, words, sentences))
    if request.attribution:
        maps = predictor.attention_maps([each for ranked, _ in checked for each in ranked])
        listed = chain.from_iterable(answer.candidates for answer in answers)
        for candidate, each in zip(listed, maps, strict=True):
            weights = [[round(weight, _WEIGHT_DIGITS) for weight in row] for row in each.weights]
            candidate.attribution = Attribution(**each._replace(weights=weights)._asdict())
    return answers
