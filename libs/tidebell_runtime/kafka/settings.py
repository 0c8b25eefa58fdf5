"""Where Kafka is and how to log in, read once for every client."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

_VARIABLE = "TIDEBELL_KAFKA"
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_SERVER = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})")


@dataclass(frozen=True)
class Login:
    mechanism: str
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class KafkaSettings:
    servers: tuple[str, ...]
    prefix: str = ""
    partitions: int = 4
    tls: ssl.SSLContext | None = None
    login: Login | None = None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        """Raises ValueError, naming the setting at fault. An empty variable counts as unset."""
        given = {name.removeprefix(f"{_VARIABLE}_"): v for name, v in environment.items() if name.startswith(_VARIABLE)}
        servers = tuple(server.strip() for server in environment.get(_VARIABLE, "").split(","))
        if not all((found := _SERVER.fullmatch(server)) and 0 < int(found[1]) < 65536 for server in servers):
            raise ValueError(f"{_VARIABLE} must be host:port, or several with commas between them")
        prefix = environment.get("TIDEBELL_TOPIC_PREFIX", "")
        if not re.fullmatch(r"[A-Za-z0-9._-]{0,200}", prefix):
            raise ValueError("TIDEBELL_TOPIC_PREFIX must be at most 200 letters, digits, dots, dashes and underscores")
        partitions = given.get("PARTITIONS") or str(cls.partitions)
        if not re.fullmatch(r"[1-9][0-9]{0,2}", partitions):
            raise ValueError(f"{_VARIABLE}_PARTITIONS must be a number from 1 to 999, not {partitions!r}")
        return cls(servers, prefix, int(partitions), _tls(given), _login(given))

    @property
    def address(self) -> str:
        return ",".join(self.servers)

    @property
    def matcher_group(self) -> str:
        return f"{self.prefix}tidebell.matcher"

    def security(self) -> dict[str, object]:
        """As kafka-python's keyword arguments."""
        protocol = ("SASL_" if self.login else "") + ("SSL" if self.tls else "PLAINTEXT")
        options: dict[str, object] = {"security_protocol": protocol, "ssl_context": self.tls}
        if self.login:
            options["sasl_mechanism"] = self.login.mechanism
            options["sasl_plain_username"] = self.login.username
            options["sasl_plain_password"] = self.login.password
        return options


def _tls(given: Mapping[str, str]) -> ssl.SSLContext | None:
    switch = given.get("TLS", "").lower()
    authority, certificate, key = (given.get(name) or None for name in ("CA_FILE", "CERT_FILE", "KEY_FILE"))
    if switch not in ("", "true", "false"):
        raise ValueError(f"{_VARIABLE}_TLS must be true or false, not {switch!r}")
    if key and not certificate:
        raise ValueError(f"{_VARIABLE}_KEY_FILE needs {_VARIABLE}_CERT_FILE")
    if switch == "false" and (authority or certificate):
        raise ValueError(f"{_VARIABLE}_TLS is false, but a certificate file is set")
    if switch != "true" and not authority and not certificate:
        return None
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise ValueError(f"{_VARIABLE}_CA_FILE can't be loaded from {authority}: {error}") from None
    try:
        if certificate:
            # With no password given, OpenSSL would stop to ask the terminal for an encrypted key's.
            context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise ValueError(f"{_VARIABLE}_CERT_FILE and its key can't be loaded from {certificate}: {error}") from None
    return context


def _login(given: Mapping[str, str]) -> Login | None:
    mechanism, username, password, file = (
        given.get(name, "") for name in ("SASL_MECHANISM", "USERNAME", "PASSWORD", "PASSWORD_FILE")
    )
    if not (mechanism or username or password or file):
        return None
    if mechanism.upper() not in _MECHANISMS:
        raise ValueError(f"{_VARIABLE}_SASL_MECHANISM must be one of {', '.join(_MECHANISMS)}")
    if not username:
        raise ValueError(f"{_VARIABLE}_USERNAME must be set along with {_VARIABLE}_SASL_MECHANISM")
    if bool(password) == bool(file):
        raise ValueError(f"set one of {_VARIABLE}_PASSWORD and {_VARIABLE}_PASSWORD_FILE")
    try:
        password = password or Path(file).read_text().rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        raise ValueError(f"{_VARIABLE}_PASSWORD_FILE can't be read from {file}: {type(error).__name__}") from None
    return Login(mechanism.upper(), username, password)
