"""Real servers on loopback, as pytest fixtures. Import the ones that a folder needs in its conftest.py."""

import email
import email.policy
import functools
import getpass
import os
import socket
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from email.message import EmailMessage, Message
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx
import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from infra.server import free_port
from tests.support.stack import needs
from tidebell_runtime.log import Unreachable

LOOPBACK = "127.0.0.1"
USER = "operator"
PASSWORD = "p@ss/w0rd:#1"


def eventually(condition: Callable[[], Any], seconds: float = 60) -> Any:
    """A log that can't be reached yet counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except Unreachable:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)


@contextmanager
def _listening(arguments: list[Any], port: int, log: Path) -> Iterator[None]:
    def is_up() -> bool:
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    with log.open("ab") as output, subprocess.Popen(arguments, stdout=output, stderr=output) as process:
        try:
            eventually(is_up)
            yield
        finally:
            process.kill()


class Certificates(NamedTuple):
    ca_file: str
    key_and_chain_file: str
    server_context: ssl.SSLContext


@pytest.fixture(scope="session")
def certificates(tmp_path_factory: pytest.TempPathFactory) -> Certificates:
    """A private authority, and its certificate for the loopback address."""
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    certificate, context = authority.issue_cert(LOOPBACK), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate.configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return Certificates(str(folder / "ca.pem"), str(folder / "server.pem"), context)


class FileServer(NamedTuple):
    url: str
    """Addresses `root`, with any password in it and no slash at its end."""
    root: Path
    inputs: dict[str, str]
    """What a step needs besides, such as `known_hosts`."""


def _key_pair(path: Path) -> str:
    key, formats = Ed25519PrivateKey.generate(), serialization
    path.touch(0o600)
    path.write_bytes(key.private_bytes(formats.Encoding.PEM, formats.PrivateFormat.OpenSSH, formats.NoEncryption()))
    return key.public_key().public_bytes(formats.Encoding.OpenSSH, formats.PublicFormat.OpenSSH).decode()


@contextmanager
def serve_sftp(folder: Path) -> Iterator[tuple[str, dict[str, str]]]:
    program, port = needs("sshd"), free_port()
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Run by root, sshd refuses to start without it.
    (folder / "known_hosts").write_text(f"[{LOOPBACK}]:{port} {_key_pair(folder / 'host_key')}\n")
    (folder / "authorized_keys").write_text(_key_pair(folder / "user_key"))
    (folder / "config").write_text(
        f"ListenAddress {LOOPBACK}:{port}\nHostKey {folder}/host_key\nAuthorizedKeysFile {folder}/authorized_keys\n"
        "PidFile none\nStrictModes no\nAuthenticationMethods publickey\nDisableForwarding yes\n"
        "Subsystem sftp internal-sftp\nForceCommand internal-sftp\n"
    )
    with _listening([program, "-D", "-e", "-f", folder / "config"], port, folder / "log"):
        inputs = {"key_file": str(folder / "user_key"), "known_hosts": str(folder / "known_hosts")}
        yield f"sftp://{getpass.getuser()}@{LOOPBACK}:{port}", inputs


@pytest.fixture(scope="session")
def sshd(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[str, dict[str, str]]]:
    with serve_sftp(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def sftp_server(sshd: tuple[str, dict[str, str]], tmp_path_factory: pytest.TempPathFactory) -> FileServer:
    """OpenSSH, which shows the whole machine: `url` ends with the path of `root`. Needs `sshd`."""
    root = tmp_path_factory.mktemp("sftp")
    return FileServer(f"{sshd[0]}{root}", root, sshd[1])


_FTPD = """
import sys
from pyftpdlib import authorizers, handlers, servers
host, port, user, password, root, certificate = sys.argv[1:]
handler = handlers.TLS_FTPHandler if certificate else handlers.FTPHandler
handler.certfile, handler.tls_control_required, handler.tls_data_required = certificate, True, True
handler.auth_failed_timeout = 0
handler.authorizer = authorizers.DummyAuthorizer()
handler.authorizer.add_user(user, password, root, perm="elradfmw")
servers.FTPServer((host, int(port)), handler).serve_forever()
"""


@contextmanager
def serve_ftp(folder: Path, tls: Certificates | None) -> Iterator[FileServer]:
    port, root = free_port(), folder / "root"
    root.mkdir()
    # pyftpdlib changes its working directory, so it gets a process of its own.
    arguments = [sys.executable, "-c", _FTPD, LOOPBACK, str(port), USER, PASSWORD, root]
    with _listening([*arguments, tls.key_and_chain_file if tls else ""], port, folder / "log"):
        address = f"{USER}:{quote(PASSWORD, safe='')}@{LOOPBACK}:{port}"
        yield FileServer(f"{'ftps' if tls else 'ftp'}://{address}", root, {"ca_file": tls.ca_file} if tls else {})


@pytest.fixture
def ftp_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[FileServer]:
    """pyftpdlib, confined to `root`."""
    with serve_ftp(tmp_path_factory.mktemp("ftp"), None) as server:
        yield server


@pytest.fixture
def ftps_server(certificates: Certificates, tmp_path_factory: pytest.TempPathFactory) -> Iterator[FileServer]:
    with serve_ftp(tmp_path_factory.mktemp("ftps"), certificates) as server:
        yield server


class Request(NamedTuple):
    method: str
    target: str
    headers: Message
    body: bytes


class Response(NamedTuple):
    status: int = 200
    body: bytes | Iterator[bytes] = b""
    headers: dict[str, str] | None = None


class _Handler(SimpleHTTPRequestHandler):
    server: "WebServer"

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        route = self.server.routes.get(self.path.partition("?")[0])
        if route is None and self.command == "DELETE":
            Path(self.translate_path(self.path)).unlink()
            route = Response(204)
        with suppress(OSError):
            if route is None:
                return super().do_HEAD() if self.command == "HEAD" else super().do_GET()
            return self.send(route(request) if callable(route) else route)

    def send(self, response: Response) -> None:
        self.send_response(response.status)
        for name, value in (response.headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.writelines([response.body] if isinstance(response.body, bytes) else response.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *arguments: Any) -> None:
        pass


class WebServer(ThreadingHTTPServer):
    """Answers from `routes`, by path, and otherwise serves and deletes the files in `root`. It keeps `requests`."""

    request_queue_size = 512

    def __init__(self, root: Path, tls: Certificates | None = None) -> None:
        super().__init__((LOOPBACK, 0), functools.partial(_Handler, directory=root))
        if tls:
            self.socket = tls.server_context.wrap_socket(self.socket, server_side=True)
        self.root = root
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.server_port}"
        self.inputs = {"ca_file": tls.ca_file} if tls else {}
        self.routes: dict[str, Response | Callable[[Request], Response]] = {}
        self.requests: list[Request] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


@pytest.fixture
def http_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[WebServer]:
    with WebServer(tmp_path_factory.mktemp("http")) as server:
        yield server


@pytest.fixture
def https_server(certificates: Certificates, tmp_path_factory: pytest.TempPathFactory) -> Iterator[WebServer]:
    with WebServer(tmp_path_factory.mktemp("https"), certificates) as server:
        yield server


class Mail(NamedTuple):
    recipients: list[str]
    message: EmailMessage
    encrypted: bool


@dataclass
class Mailbox:
    """What an SMTP server received. It refuses recipients whose names begin with `unknown`."""

    url: str
    mails: list[Mail] = field(default_factory=list)
    logins: list[tuple[str, str]] = field(default_factory=list)

    async def handle_RCPT(self, server: Any, session: Any, envelope: Any, address: str, options: Any) -> str:
        if address.startswith("unknown"):
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append(Mail(envelope.rcpt_tos, message, bool(server.transport.get_extra_info("ssl_object"))))
        return "250 OK"

    def authenticate(self, server: Any, session: Any, envelope: Any, mechanism: str, login: Any) -> AuthResult:
        self.logins.append((login.login.decode(), login.password.decode()))
        return AuthResult(success=self.logins[-1] == (USER, PASSWORD), handled=False)


@contextmanager
def serve_smtp(starttls: ssl.SSLContext | None = None, tls: ssl.SSLContext | None = None) -> Iterator[Mailbox]:
    port = free_port()
    mailbox = Mailbox(f"{'smtps' if tls else 'smtp'}://{LOOPBACK}:{port}")
    options = {"authenticator": mailbox.authenticate, "auth_require_tls": False, "tls_context": starttls}
    controller = Controller(mailbox, LOOPBACK, port, ssl_context=tls, server_hostname="mail.test", **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()


@pytest.fixture
def smtp_server() -> Iterator[Mailbox]:
    with serve_smtp() as mailbox:
        yield mailbox


class AlertmanagerServer(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._program = needs("prometheus-alertmanager")
        self._folder, self._port = folder, free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        (folder / "config.yml").write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")

    def start(self) -> None:
        files = [f"--config.file={self._folder}/config.yml", f"--storage.path={self._folder}/data"]
        addresses = [f"--web.listen-address={LOOPBACK}:{self._port}", "--cluster.listen-address="]
        self.enter_context(_listening([self._program, *files, *addresses], self._port, self._folder / "log"))

    def crash(self) -> None:
        """Kill it, which loses its silences. `start` brings it back at the same address."""
        self.close()

    def api(self, method: str, path: str, json: Any = None) -> Any:
        response = httpx.request(method, f"{self.url}/api/v2/{path}", json=json).raise_for_status()
        return response.json() if response.content else None

    def silences(self) -> list[dict[str, Any]]:
        """Those that have not expired."""
        return [silence for silence in self.api("GET", "silences") if silence["status"]["state"] != "expired"]

    def is_silenced(self, instance: str, label: str = "instance") -> bool:
        """Fire an alert about a computer, and say whether a silence covers it."""
        labels = {"alertname": "Down", label: instance}
        self.api("POST", "alerts", [{"labels": labels}])
        (alert,) = [alert for alert in self.api("GET", "alerts") if alert["labels"] == labels]
        return bool(alert["status"]["silencedBy"])


@pytest.fixture
def alertmanager(tmp_path_factory: pytest.TempPathFactory) -> Iterator[AlertmanagerServer]:
    with AlertmanagerServer(tmp_path_factory.mktemp("alertmanager")) as server:
        server.start()
        yield server
