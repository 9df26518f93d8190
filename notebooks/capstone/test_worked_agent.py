"""A real conversation, replayed with no key and no network. With RECORD=1 it asks the model again."""

import os
from pathlib import Path

import anthropic
import vcr

import worked_agent as agent
from library import Library

MODEL = "HuggingFaceTB/SmolLM3-3B"  # whose replies the cassette holds
CASSETTE = Path(__file__).with_suffix(".yaml")
RECORD = os.environ.get("RECORD") == "1"


def content_type_only(headers):
    """An allow-list, so that no key or account id reaches the file under a name that nobody thought of."""
    return {name: value for name, value in headers.items() if name.lower() == "content-type"}


def clean_request(request):
    request.headers = content_type_only(request.headers)
    return request


recorder = vcr.VCR(
    record_mode="none",
    match_on=["method", "path", "body"],
    decode_compressed_response=True,
    before_record_request=clean_request,
    before_record_response=lambda response: response | {"headers": content_type_only(response["headers"])},
)


def test_a_loan_is_renewed_once(tmp_path):
    library = Library()
    client = anthropic.Anthropic() if RECORD else anthropic.Anthropic(api_key="unused", max_retries=0)
    fresh = tmp_path / CASSETTE.name  # the old recording is replaced only once the new one has passed

    with recorder.use_cassette(fresh, record_mode="all") if RECORD else recorder.use_cassette(CASSETTE):
        reply = agent.run_agent(
            client,
            [{"role": "user", "content": "M-101 would like to renew The Silent Harbour."}],
            agent.handlers(library, approve=lambda name, arguments: []),
            model=MODEL,
            max_tokens=1024,
            system=agent.SYSTEM,
            tools=agent.TOOLS,
        )

    assert reply.stop_reason == "end_turn"
    assert [loan["renewals"] for loan in library.member("M-101")["loans"]] == [1, 0]
    if RECORD:
        CASSETTE.write_bytes(fresh.read_bytes())
