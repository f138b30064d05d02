"""A reverse proxy on loopback that serves a server under a path prefix, and nothing outside it."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/tools/nhg"


@contextmanager
def proxy_to(client, strips_prefix=True):
    """Yields the URL of the prefix, without a last slash."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not f"{self.path}/".startswith(f"{PREFIX}/"):
                return self.send_error(404)
            path = (self.path.removeprefix(PREFIX) or "/") if strips_prefix else self.path
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            response = client.request(self.command, path, content=body, headers=dict(self.headers))
            self.send_response_only(response.status_code)
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.content)

        do_GET = do_POST = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{PREFIX}"
        finally:
            server.shutdown()
            thread.join()
