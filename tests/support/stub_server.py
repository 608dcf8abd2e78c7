"""A stand-in for an OpenAI-compatible server, on loopback, whose faults a test chooses."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def stub(respond, base="/v1", port=0):
    """`respond(path, body, headers)` gives a choice, (status, text), or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            answer = respond(self.path.removeprefix(f"{base}/"), body, self.headers)
            if isinstance(answer, dict):
                answer = (200, json.dumps({"choices": [answer]}))
            if answer:
                with suppress(OSError):  # the client has given up
                    self.send_response(answer[0])
                    self.send_header("Retry-After", "0")
                    self.end_headers()
                    self.wfile.write(
                        answer[1] if isinstance(answer[1], bytes) else answer[1].encode()
                    )

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{base}"
        finally:
            server.shutdown()


def completion(text, finish_reason="stop", **more):
    return {"text": text, "finish_reason": finish_reason, **more}
