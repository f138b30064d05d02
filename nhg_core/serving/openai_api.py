"""OpenAI's routes for models, chat and completions. A prompt is an article, and gets its headline.

A headline's words stand for its tokens, in the limits, in a stream and in the usage.
"""

import json
import time
import uuid
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import regex
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, field_validator

from nhg_core.errors import InputError
from nhg_core.serving.answers import Answer
from nhg_core.serving.http import parse, read_body
from nhg_core.serving.schemas import Candidates, HeadlineOptions
from nhg_core.serving.service import MODEL_NAME, HeadlineService, check_model_name

_PREFIXES = "/v1", "/openai/v1"  # KServe adds the second
_WORD = regex.compile(r"(?<!\s)\s*+(?:\p{Han}|[^\s\p{Han}]+)")

_Tokens = Annotated[int, Field(ge=1)]


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _OpenAIRequest(HeadlineOptions):
    """The fields of both routes. Clients send many that mean nothing here, such as temperature."""

    model_config = ConfigDict(extra="ignore")

    model: str
    n: Candidates | None = None
    max_tokens: _Tokens | None = None
    max_completion_tokens: _Tokens | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None


class _CompletionRequest(_OpenAIRequest):
    prompt: Annotated[list[str], Field(min_length=1, fail_fast=True)]

    @field_validator("prompt", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


class _ContentPart(BaseModel):
    type: str
    text: str = ""


class _ChatMessage(BaseModel):
    role: str
    content: Annotated[list[_ContentPart], Field(fail_fast=True)] | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _text_or_parts(cls, value: object) -> object:
        return [{"type": "text", "text": value}] if isinstance(value, str) else value


class _ChatRequest(_OpenAIRequest):
    messages: Annotated[list[_ChatMessage], Field(fail_fast=True)]

    def article(self) -> str:
        """The text of the user's last message."""
        own = [message.content or [] for message in self.messages if message.role == "user"]
        if not own:
            raise InputError("messages needs one with the role user, which holds the article")
        if any(part.type != "text" for part in own[-1]):
            raise InputError("the last user message can hold only text")
        return "\n\n".join(part.text for part in own[-1])


class _Choice(NamedTuple):
    words: list[str]  # each with the space before it
    finish_reason: str
    check: dict[str, Any]  # the headline's support and warnings
    refusal: str | None = None  # why the article got no headline


def add_openai(app: FastAPI, service: HeadlineService) -> None:
    """Add OpenAI's routes, both as OpenAI and as KServe names them."""
    card = {"id": MODEL_NAME, "object": "model", "created": int(time.time()), "owned_by": "nhg"}

    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    async def model(name: str) -> dict[str, Any]:
        check_model_name(name)
        return card

    async def chat(request: Request) -> Response:
        message = parse(await read_body(request, service.config), _ChatRequest)
        return await complete(request, message, [message.article()])

    async def completions(request: Request) -> Response:
        message = parse(await read_body(request, service.config), _CompletionRequest)
        return await complete(request, message, message.prompt)

    async def complete(request: Request, message: _OpenAIRequest, articles: list[str]) -> Response:
        check_model_name(message.model)
        asked = service.request_for(articles, message, message.n)
        return _response(message, await service.answer(request, service.predictor(), asked))

    guarded = {"dependencies": service.token_checks}
    routes: list[tuple[str, Any, dict[str, Any]]] = [
        ("/models", models, guarded),
        ("/models/{name:path}", model, guarded),
        ("/chat/completions", chat, service.route_options()),
        ("/completions", completions, service.route_options()),
    ]
    for prefix in _PREFIXES:
        for path, endpoint, options in routes:
            app.router.add_api_route(prefix + path, endpoint, include_in_schema=False, **options)


def _choices(message: _OpenAIRequest, answer: Answer) -> list[_Choice]:
    """Exactly `n` choices, since clients count on that. Those that the model lacks are empty."""
    limit, choices = message.max_completion_tokens or message.max_tokens, []
    for candidate in answer.candidates:
        words = _WORD.findall(candidate.headline)
        reason = "length" if limit and len(words) > limit else "stop"
        check = candidate.model_dump(include={"support", "warnings"})
        choices.append(_Choice(words[:limit], reason, check))
    if choices:
        refusal = "The model found no further headline."
        check = {"support": 0.0, "warnings": [{"kind": "no_fit", "text": refusal}]}
    else:
        refusal, check = answer.check.warnings[0].text, answer.check.to_json()
    return choices + [_Choice([], "stop", check, refusal)] * ((message.n or 1) - len(choices))


def _response(message: _OpenAIRequest, answers: list[Answer]) -> Response:
    is_chat = isinstance(message, _ChatRequest)
    choices = [choice for answer in answers for choice in _choices(message, answer)]
    read, written = sum(a.words_read for a in answers), sum(len(c.words) for c in choices)
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    kind = "chat.completion.chunk" if message.stream else "chat.completion"
    head = {
        "id": f"{'chatcmpl' if is_chat else 'cmpl'}-{uuid.uuid4().hex}",
        "object": kind if is_chat else "text_completion",
        "created": int(time.time()),
        "model": MODEL_NAME,
    }
    if not message.stream:
        whole = [_whole(index, choice, is_chat) for index, choice in enumerate(choices)]
        return JSONResponse(head | {"choices": whole, "usage": usage})
    # Beam search knows no word of its best headline before it ends, so all chunks go at once.
    chunks = [
        head | {"choices": [piece]}
        for index, choice in enumerate(choices)
        for piece in _pieces(index, choice, is_chat)
    ]
    if message.stream_options and message.stream_options.include_usage:
        chunks.append(head | {"choices": [], "usage": usage})
    events = "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))
    return Response(events, media_type="text/event-stream")


def _whole(index: int, choice: _Choice, is_chat: bool) -> dict[str, Any]:
    text = "".join(choice.words)
    reply = {"role": "assistant", "content": text, "refusal": choice.refusal}
    fields = {"index": index, "logprobs": None, "finish_reason": choice.finish_reason}
    return fields | ({"message": reply} if is_chat else {"text": text}) | choice.check


def _pieces(index: int, choice: _Choice, is_chat: bool) -> Iterator[dict[str, Any]]:
    """A choice as a stream gives it: each word, and then the reason for its end."""
    fields: dict[str, Any] = {"index": index, "logprobs": None, "finish_reason": None}
    if is_chat:
        yield fields | {"delta": {"role": "assistant", "content": "", "refusal": choice.refusal}}
    for word in choice.words:
        yield fields | ({"delta": {"content": word}} if is_chat else {"text": word})
    nothing: dict[str, Any] = {"delta": {}} if is_chat else {"text": ""}
    yield fields | nothing | {"finish_reason": choice.finish_reason} | choice.check
