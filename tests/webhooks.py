"""A webhook on loopback, which refuses what Slack's does: anything but JSON with a `text`."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

SECRET = "T0/B0/quietpath"


@contextmanager
def webhook():
    """Yields its `url` and `messages`. It first gives the `answers`: a status, or None to hang."""
    hook, closed = SimpleNamespace(messages=[], answers=[], requests=0), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_sound = self.headers["Content-Type"] == "application/json" and message.get("text")
            status = 404 if self.path != f"/{SECRET}" else 200 if is_sound else 400
            hook.requests += 1
            if (status := hook.answers.pop(0) if hook.answers else status) is None:
                closed.wait()
                return
            hook.messages += [message] * (status == 200)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        hook.url = f"http://127.0.0.1:{server.server_port}/{SECRET}"
        try:
            yield hook
        finally:
            closed.set()
            server.shutdown()
