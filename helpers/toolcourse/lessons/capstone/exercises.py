"""The capstone's regression test."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import anthropic
import httpx2
import vcr

from toolcourse.base import Json
from toolcourse.lessons.capstone.testing import ACCOUNT, relayed
from toolcourse.lessons.kit.checking import checked, expect, trying


@checked(
    hints=[
        'The settings are record_mode, match_on, before_record_request and before_record_response. "none" '
        "is the mode that never goes to the network.",
        "The key travels in the authorization header, so filtering x-api-key leaves it in. Keep only "
        "content-type, on both sides.",
    ],
    solution="""
        import vcr


        def content_type_only(headers):
            return {name: value for name, value in headers.items() if name.lower() == "content-type"}


        def clean_request(request):
            request.headers = content_type_only(request.headers)
            return request


        def clean_response(response):
            return response | {"headers": content_type_only(response["headers"])}


        recorder = vcr.VCR(
            record_mode="none",
            match_on=["method", "path", "body"],
            decode_compressed_response=True,
            before_record_request=clean_request,
            before_record_response=clean_response,
        )
    """,
)
def recorder(answer: Any) -> str:
    expect(isinstance(answer, vcr.VCR), "Give the vcr.VCR(...) object itself.")
    heard: list[Json] = []

    def respond(body: Json) -> Json:
        heard.append(body)
        return {"type": "message", "content": [{"type": "text", "text": "A scripted reply."}]}

    with tempfile.TemporaryDirectory() as folder, relayed(respond) as (url, key):

        def ask(description: str, name: str = "one", **mode: str) -> bool:
            """Whether a reply came."""
            tool: Any = {"name": "look", "description": description, "input_schema": {"type": "object"}}
            with (
                trying("one request"),
                answer.use_cassette(str(Path(folder, name)), **mode),
                httpx2.Client(trust_env=False) as http,
                suppress(anthropic.APIConnectionError),
            ):
                client = anthropic.Anthropic(api_key=key, base_url=url, http_client=http, max_retries=0)
                question: Any = {"role": "user", "content": "Hello"}
                client.messages.create(model="scripted", max_tokens=9, tools=[tool], messages=[question])
                return True
            return False

        ask("Looks.", record_mode="all")
        saved = "".join(path.read_text("utf-8") for path in Path(folder).iterdir())
        expect(saved, "Nothing was recorded. A before_record function must return what it was given.")
        expect(key not in saved, "The key is in the cassette. It travels in the authorization header.")
        expect(ACCOUNT not in saved, "The account's id is in the cassette. It came in a response header.")
        expect(ask("Looks.") and len(heard) == 1, "The same request was not answered from the cassette.")
        changed = ask("Finds.")  # of the same length, so that only the body tells
        ask("Looks.", "missing")
        expect(len(heard) == 1, "A request that was not recorded went to the network. Set record_mode.")
        expect(not changed, "A changed description got the old reply. Put the body in the match.")
    return "No secret is stored, nothing is sent, and a changed word fails the test."
