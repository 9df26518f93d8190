"""A loopback stand-in for the Messages API, for tests and benchmarks. Its replies are scripted."""

import gzip
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def text(words):
    return {"type": "text", "text": words}


def call(name, /, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:12]}", "name": name, "input": arguments}


def message(*blocks, stop_reason=None, **fields):
    called = any(block["type"] == "tool_use" for block in blocks)
    return {
        "id": "msg_mock",
        "type": "message",
        "role": "assistant",
        "content": list(blocks),
        "stop_reason": stop_reason or ("tool_use" if called else "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": 100, "output_tokens": 20},
        **fields,
    }


def failure(status, words="no", wait="0.01"):
    return status, {"type": "error", "error": {"type": "api_error", "message": words}}, {"retry-after": wait}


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
    """Set `reply` to a function from a request's body to a message, or to (status, body[, headers])."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.reply = lambda body: message(text("Hello."))
        self.requests, self.headers, self.batches = [], [], []
        self.batches_end = True
        self.batch_refusal = None  # a failure() to give to every call on the batches API
        self.connections, self.closed = 0, False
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
        reply = self.reply(body)
        return reply if isinstance(reply, tuple) else (200, {"model": body["model"], **reply})

    def batch(self, number):
        return {
            "id": str(number),
            "type": "message_batch",
            "processing_status": "ended" if self.batches_end else "in_progress",
            "results_url": f"{self.url}/v1/messages/batches/{number}/results",
        }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def send(self, status, body, headers=None):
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
            self.send(200, api.batch(len(api.batches) - 1))
        else:
            self.send(*api.answer(body))

    def do_GET(self):
        number = int(self.path.split("/")[4].split("?")[0])
        if self.server.batch_refusal:
            return self.send(*self.server.batch_refusal)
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
