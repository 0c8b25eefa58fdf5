"""Hands a message to an SMTP server."""

import smtplib
import socket
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from email.message import EmailMessage
from ipaddress import ip_address
from typing import Self
from urllib.parse import SplitResult, unquote

from .context import Context
from .definition import StepFailed
from .network import CONNECT_SECONDS, SILENCE_SECONDS, hang_up_on_stop, tls_context, trusted
from .urls import public, splice_url, split_url

_PORTS = {"smtp": 25, "smtps": 465}


@dataclass(frozen=True)
class Server:
    url: SplitResult

    @classmethod
    def parse(cls, text: str | None) -> Self:
        if not text:
            raise StepFailed("There is no mail server. Give `server`, or set TIDEBELL_SMTP_URL.")
        url = split_url(splice_url(text))
        if url.scheme not in _PORTS or url.query not in ("", "starttls=required", "starttls=never"):
            raise StepFailed(
                "A mail server is smtps://HOST or smtp://HOST, with ?starttls=required or never if wanted."
            )
        return cls(url)

    def send(self, message: EmailMessage, ca_file: str | None, context: Context) -> list[str]:
        """Send, and give the recipients that were refused."""
        url = self.url
        host, tls = url.hostname or "", tls_context(trusted(ca_file, context))
        try:
            with ExitStack() as stack:

                class Session(smtplib.SMTP):
                    # The only way to the socket before smtplib waits for the greeting.
                    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
                        connection = stack.enter_context(socket.create_connection((host, port), CONNECT_SECONDS))
                        connection.settimeout(SILENCE_SECONDS)
                        stack.enter_context(hang_up_on_stop(connection, context))
                        return (
                            tls.wrap_socket(connection, server_hostname=host) if url.scheme == "smtps" else connection
                        )

                session = stack.enter_context(closing(Session(host, url.port or _PORTS[url.scheme])))
                session.ehlo_or_helo_if_needed()
                wanted = url.query == "starttls=required" or (not url.query and session.has_extn("starttls"))
                starts_tls = url.scheme == "smtp" and wanted
                if starts_tls:
                    session.starttls(context=tls)
                if url.username:
                    if not (starts_tls or url.scheme == "smtps" or _is_loopback(session)):
                        raise smtplib.SMTPException("the connection is not encrypted, so the password was not sent")
                    session.login(unquote(url.username), unquote(url.password or ""))
                refused = session.send_message(message)
                # The message is accepted. Failing over the goodbye would have a retry send it twice.
                with suppress(OSError):
                    session.quit()
                return sorted(refused)
        except OSError as error:
            raise StepFailed(f"Could not send mail through {public(url.geturl())}: {error}") from error


def _is_loopback(session: smtplib.SMTP) -> bool:
    return session.sock is not None and ip_address(session.sock.getpeername()[0]).is_loopback
