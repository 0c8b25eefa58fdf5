"""The process's one port: a bare health check until, or unless, the console takes it over."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tidebell.errors import TidebellError


class Listener:
    def __init__(self, host: str, port: int) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self.socket = socket.create_server((host, port), family=family, backlog=1024)
        except OSError as error:
            raise TidebellError(f"can't listen on {host}:{port}: {error.strerror}. --port chooses another") from None
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reachable = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        self.url = f"http://{reachable}:{self.socket.getsockname()[1]}"
        self.trouble: Callable[[], str | None] = lambda: "starting"
        self._health = ThreadingHTTPServer(self.socket.getsockname()[:2], _handler(self), bind_and_activate=False)
        self._health.socket.close()
        self._health.socket = self.socket
        threading.Thread(target=self._health.serve_forever, args=(0.02,), name="health", daemon=True).start()

    def waiting(self, cause: str) -> None:
        self.trouble = lambda: cause

    @contextmanager
    def serving(self, app: Any) -> Iterator[None]:
        import uvicorn

        config = uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", server_header=False, timeout_graceful_shutdown=2
        )
        server = uvicorn.Server(config)
        self._health.shutdown()
        thread = threading.Thread(target=server.run, args=([self.socket],), name="console", daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(5)


def _handler(listener: Listener) -> type[BaseHTTPRequestHandler]:
    class Health(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            cause = listener.trouble()
            self.send_response(503 if cause else 200 if self.path == "/healthz" else 404)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write((cause or "ok").encode())

        do_POST = do_GET

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Health
