"""The Messages wire format over the stages."""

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
from toolcourse.local import prompts
from toolcourse.local.conversation import Refusal, parse
from toolcourse.local.scheduler import Scheduler
from toolcourse.local.stages import Turn
from toolcourse.local.tokens import Tokens


def _error(status: int, kind: str, message: str) -> JSONResponse:
    return JSONResponse({"type": "error", "error": {"type": kind, "message": message}}, status)


def make_app(name: str, token: str, tokens: Tokens, scheduler: Scheduler, context: int) -> Starlette:
    async def count(body: Json, request: Request) -> Json:
        return {"input_tokens": len(tokens.chat(prompts.whole(parse(body))))}

    async def create(body: Json, request: Request) -> Json:
        max_tokens = body.get("max_tokens")
        if not isinstance(max_tokens, int) or max_tokens < 1:
            raise Refusal("max_tokens must be a whole number, 1 or more")
        work = asyncio.wrap_future(scheduler.submit(Turn(parse(body), tokens, context, max_tokens).respond()))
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
                if not isinstance(body, dict):
                    raise Refusal("the body must be a JSON object")
                if body.get("model") != name:
                    return _error(404, "not_found_error", f"model: this endpoint serves only {name}")
                return JSONResponse(await handler(body, request))
            except (Refusal, json.JSONDecodeError, UnicodeDecodeError) as refusal:
                return _error(400, "invalid_request_error", str(refusal))

        return Route(path, endpoint, methods=["POST"])

    return Starlette(routes=[route("/v1/messages", create), route("/v1/messages/count_tokens", count)])
