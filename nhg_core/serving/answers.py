"""Answering several requests with one search."""

from collections.abc import Sequence
from itertools import islice

from nhg_core.decoding.writer import Candidate
from nhg_core.errors import InputError
from nhg_core.models.memory import OutOfMemoryError
from nhg_core.serving.desk import Predictor, best_headline
from nhg_core.serving.messages import Attribution, HeadlineRequest, HeadlineResponse, ScoredHeadline

_WEIGHT_DIGITS = 4

Outcome = HeadlineResponse | Exception


def answer_all(desk: Predictor, requests: Sequence[HeadlineRequest]) -> list[Outcome]:
    """They have the same options. If the search fails, each is tried alone, to find whose fault."""
    try:
        articles = [article for request in requests for article in request.articles]
        found = iter(desk.generate(articles, requests[0].options()))
        return [_response(desk, it, list(islice(found, len(it.articles)))) for it in requests]
    except BaseException as error:  # a tokenizer's panic is no Exception, and would end the queue
        if len(requests) == 1:
            return [_for_a_future(error)]
    return [outcome for request in requests for outcome in answer_all(desk, [request])]


def _for_a_future(error: BaseException) -> Exception:
    """A future refuses StopIteration, and SystemExit would stop the event loop."""
    if isinstance(error, InputError) and not isinstance(error, OutOfMemoryError):
        return error
    failure = RuntimeError("the search failed")
    failure.__cause__ = error
    return failure


def _response(
    desk: Predictor, request: HeadlineRequest, found: list[list[Candidate]]
) -> HeadlineResponse:
    headlines = list(map(best_headline, found))
    if not (request.candidates or request.attribution):
        return HeadlineResponse(headlines=headlines, candidates=None, version=desk.version)
    listed = [
        [ScoredHeadline(headline=it.headline, score=it.score, log_prob=it.log_prob) for it in row]
        for row in found
    ]
    if request.attribution:
        maps = desk.attention_maps([it for row in found for it in row])
        for scored, each in zip((it for row in listed for it in row), maps, strict=True):
            weights = [[round(weight, _WEIGHT_DIGITS) for weight in row] for row in each.weights]
            scored.attribution = Attribution(**each._replace(weights=weights)._asdict())
    return HeadlineResponse(headlines=headlines, candidates=listed, version=desk.version)
