"""The Messages wire format, over the model."""

import asyncio
import hashlib
import json
import secrets
from collections.abc import Awaitable, Callable

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from toolcourse.base import Json
from toolcourse.local.conversation import Refusal, parse
from toolcourse.local.scheduler import Scheduler
from toolcourse.local.turn import Writer


def _error(status: int, kind: str, message: str) -> JSONResponse:
    return JSONResponse({"type": "error", "error": {"type": kind, "message": message}}, status)


def make_app(name: str, token: str, writer: Writer, scheduler: Scheduler) -> Starlette:
    async def count(body: Json, request: Request) -> Json:
        prompt = writer.template.render(parse(body))
        return {"input_tokens": len(prompt.tokens), "prompt": prompt.text}

    async def create(body: Json, request: Request) -> Json:
        max_tokens = body.get("max_tokens")
        if not isinstance(max_tokens, int) or max_tokens < 1:
            raise Refusal("max_tokens must be a whole number, 1 or more")
        work = asyncio.wrap_future(scheduler.submit(writer.respond(parse(body), max_tokens)))
        while not (await asyncio.wait([work], timeout=1))[0]:
            if await request.is_disconnected():
                work.cancel()
                raise Refusal("the caller left")
        message_id = "msg_local_" + hashlib.sha256(await request.body()).hexdigest()[:12]
        head = {
            "id": message_id,
            "type": "message",
            "role": "assistant",
            "model": name,
            "stop_sequence": None,
        }
        return head | work.result()

    def route(path: str, handler: Callable[[Json, Request], Awaitable[Json]]) -> Route:
        async def endpoint(request: Request) -> JSONResponse:
            given = request.headers.get("authorization", "").encode()
            if not secrets.compare_digest(given, f"Bearer {token}".encode()):
                return _error(401, "authentication_error", "the token is in the endpoint's port file")
            try:
                body = await request.json()
                json.dumps(body, ensure_ascii=False).encode()  # refuses half an emoji, as the API does
                if not isinstance(body, dict):
                    raise Refusal("the body must be a JSON object")
                if body.get("model") != name:
                    return _error(404, "not_found_error", f"model: this endpoint serves only {name}")
                return JSONResponse(await handler(body, request))
            except (Refusal, json.JSONDecodeError, UnicodeError) as refusal:
                return _error(400, "invalid_request_error", str(refusal))

        return Route(path, endpoint, methods=["POST"])

    return Starlette(routes=[route("/v1/messages", create), route("/v1/messages/count_tokens", count)])
