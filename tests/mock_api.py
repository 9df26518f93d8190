"""A loopback stand-in for the Messages API, for tests and benchmarks. Its replies are scripted."""

import gzip
import itertools
import json
import threading
import time
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from toolcourse.api.rules import request_errors

# In place of a reply: the connection is closed; nothing is ever sent; a reply starts and never ends.
DROP, HANG, DRIP = ("drop",), ("hang",), ("drip",)


def text(words):
    return {"type": "text", "text": words}


def call(name, /, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:12]}", "name": name, "input": arguments}


def message(*blocks, stop_reason=None, **fields):
    called = any(block["type"] == "tool_use" for block in blocks)
    return {
        "id": f"msg_{uuid.uuid4().hex[:12]}",
        "type": "message",
        "role": "assistant",
        "content": list(blocks),
        "stop_reason": stop_reason or ("tool_use" if called else "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": 100, "output_tokens": 20},
        **fields,
    }


def failure(status, words="no", wait="0.01", **fields):
    kind = "invalid_request_error" if status == 400 else "api_error"
    error = {"type": kind, "message": words, **fields}
    return status, {"type": "error", "error": error}, {"retry-after": wait}


def after(successes, reply, then):
    """`reply` for that many requests, and then `then`: a failure(), DROP, HANG or DRIP."""
    count = itertools.count()
    return lambda body: reply(body) if next(count) < successes else then


def sampled(body):
    """Like a sampled model, it never says the same twice. It calls a tool, and then reports the result."""
    words, last = uuid.uuid4().hex[:6], body["messages"][-1]["content"]
    if isinstance(last, list) and last[0]["type"] == "tool_result":
        return message(text(f"Got {last[0].get('content')} ({words})"))
    return message(text(f"Looking ({words})"), call(body.get("tools", [{"name": "look_up"}])[0]["name"]))


def stream(words, model, whole=True):
    """One text reply as server-sent events."""
    events = [
        {
            "type": "message_start",
            "message": message(model=model, usage={"input_tokens": 100, "output_tokens": 1}),
        },
        {"type": "content_block_start", "index": 0, "content_block": text("")},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": words}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]
    body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events[: None if whole else 3])
    return 200, body, {"content-type": "text/event-stream"}


def asked(body):
    """The first thing that the user said."""
    return body["messages"][0]["content"]


def echo(body):
    return message(text(f"Re: {asked(body)}"))


def question(words, **fields):
    """A request for `Model.ask`."""
    return {"messages": [{"role": "user", "content": words}], **fields}


class MockAPI(ThreadingHTTPServer):
    """Set `reply` to a function from a request's body to a message, or to (status, body[, headers]).

    It rejects what the API is known to reject, unless `strict` is False.
    """

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.reply = lambda body: message(text("Hello."))
        self.requests, self.headers, self.batches = [], [], []
        self.batches_end = True
        self.batch_refusal = None  # a failure() to give to every call on the batches API
        self.batch_receipt = None  # what to give in place of the id, once a batch has been taken
        self.connections, self.closed, self.strict = 0, False, True
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def close(self):
        self.closed = True
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Tests kill clients on purpose."""

    def answer(self, body):
        self.requests.append(body)
        faults = self.strict and request_errors(body)
        reply = failure(400, faults[0]) if faults else self.reply(body)
        return reply if isinstance(reply, tuple) else (200, {"model": body["model"], **reply})

    def batch(self, number):
        return {
            "id": str(number),
            "type": "message_batch",
            "processing_status": "ended" if self.batches_end else "in_progress",
            "created_at": datetime.now(UTC).isoformat(),
            "request_counts": {"succeeded" if self.batches_end else "processing": len(self.batches[number])},
            "results_url": f"{self.url}/v1/messages/batches/{number}/results",
        }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def misbehave(self, how):
        self.close_connection = True
        if how == "drip":
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: 1000000\r\n\r\n")
        while how != "drop" and not self.server.closed:
            self.wfile.write(b" " * (how == "drip"))
            time.sleep(0.1)

    def send(self, status, body=None, headers=None):
        if isinstance(status, str):
            return self.misbehave(status)
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        if (headers or {}).get("content-encoding") == "gzip":
            data = gzip.compress(data)
        self.send_response(status)
        for name, value in {"content-type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("anthropic-organization-id", "org-mock-account")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
        return None

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        api = self.server
        api.headers.append({name.lower(): value for name, value in self.headers.items()})
        if api.closed:  # a kept-alive connection outlives the listener
            self.close_connection = True
        elif "batches" in self.path and api.batch_refusal:
            self.send(*api.batch_refusal)
        elif "count_tokens" in self.path:
            self.send(200, {"input_tokens": len(json.dumps(body)) // 4})
        elif "batches" in self.path:
            api.batches.append(
                [(entry["custom_id"], api.answer(entry["params"])) for entry in body["requests"]]
            )
            self.send(*api.batch_receipt or (200, api.batch(len(api.batches) - 1)))
        else:
            self.send(*api.answer(body))

    def do_GET(self):
        if self.server.batch_refusal:
            return self.send(*self.server.batch_refusal)
        if "batches?" in self.path:
            listed = [self.server.batch(number) for number in range(len(self.server.batches))]
            return self.send(200, {"data": listed[::-1], "has_more": False})
        number = int(self.path.split("/")[4].split("?")[0])
        if "results" not in self.path:
            return self.send(200, self.server.batch(number))
        lines = [
            {
                "custom_id": key,
                "result": {"type": "succeeded", "message": body}
                if status == 200
                else {"type": "errored", "error": body},
            }
            for key, (status, body, *_) in reversed(self.server.batches[number])
        ]
        return self.send(200, "\n".join(map(json.dumps, lines)))
