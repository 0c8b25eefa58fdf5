"""Reads secrets by name, and hides their values in whatever leaves a step."""

import base64
import json
import re
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote

from .definition import StepFailed
from .limits import CUT_MARK
from .text import Part, Revealed, Spliced
from .urls import public

HIDDEN = "***"

_PREFIX = "TIDEBELL_SECRET_"
_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_SECRET_SETTING = re.compile(rf"{_PREFIX}.+|TIDEBELL_\w*(TOKEN|PASSWORD)|PGPASSWORD")
_PASSWORD = re.compile(r"://[^/:]*:(\S+)@|password\"?\s*[=:]\s*\"?([^&\s\",;]+)", re.IGNORECASE)
_RESCAN_SECONDS = 1.0
# A line or an encoding shorter than this would match ordinary text.
_MIN_FRAGMENT = 6


class Secrets:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        folder = environment.get("TIDEBELL_SECRETS_DIR")
        self._folder = Path(folder) if folder else None
        self._next_scan = 0.0
        self._lock = threading.Lock()
        self._values: set[str] = set()
        self._forms: list[str] = []
        self._learn(_in_settings(environment))

    def read(self, name: str) -> str:
        """The value of a secret. A file is read each time, so it can be replaced while the service runs."""
        if not _NAME.fullmatch(name):
            raise StepFailed(f"{name!r} is not a name that a secret can have.")
        value = self._environment.get(_PREFIX + name)
        if value is None and self._folder and (self._folder / name).is_file():
            value = _read_file(self._folder / name)
        if value is None:
            raise StepFailed(
                f"There is no secret {name}. Set {_PREFIX}{name}, or put a file of that name in TIDEBELL_SECRETS_DIR."
            )
        self._learn([value])
        return value

    def reveal(self, text: Spliced) -> Revealed:
        return Revealed(
            [Part("secret", self.read(part.text)) if part.kind == "secret" else part for part in text.parts]
        )

    def redact(self, text: str) -> str:
        """Hide every secret that this process can see or has seen, and any part of one that a cut left behind."""
        if self._folder and time.monotonic() >= self._next_scan:
            self._learn(_in_folder(self._folder))
            self._next_scan = time.monotonic() + _RESCAN_SECONDS
        forms = self._forms
        if not forms:
            return text
        pieces = CUT_MARK.split(text)
        for index in range(0, len(pieces), 2):
            for form in forms:
                pieces[index] = pieces[index].replace(form, HIDDEN)
        for mark in range(1, len(pieces), 2):
            before, after = pieces[mark - 1], pieces[mark + 1]
            pieces[mark - 1] = before[: len(before) - _overlap(before, forms)]
            pieces[mark + 1] = after[_overlap(after[::-1], [form[::-1] for form in forms]) :]
        return "".join(pieces)

    def _learn(self, values: Iterable[str]) -> None:
        with self._lock:
            if new := {value for value in values if value.strip()} - self._values:
                self._values |= new
                forms = {*self._forms, *(form for value in new for form in _forms(value))}
                self._forms = sorted(forms, key=len, reverse=True)


def _overlap(text: str, forms: list[str]) -> int:
    """The length of the longest end of `text` that begins one of the forms."""
    return max((size for form in forms for size in range(1, len(form)) if text.endswith(form[:size])), default=0)


def _read_file(path: Path) -> str:
    return path.read_bytes().decode(errors="replace").rstrip("\r\n")


def _in_folder(folder: Path) -> Iterator[str]:
    with suppress(OSError):
        for path in folder.iterdir():
            with suppress(OSError):
                if path.is_file():
                    yield _read_file(path)


def _in_settings(environment: Mapping[str, str]) -> Iterator[str]:
    for name, value in environment.items():
        if _SECRET_SETTING.fullmatch(name):
            yield value
        if name.startswith("TIDEBELL_"):
            yield from _passwords_in(value)


def _passwords_in(text: str) -> Iterator[str]:
    for match in _PASSWORD.finditer(text):
        yield from (match[1] or match[2], unquote(match[1] or match[2]))


def _forms(value: str) -> set[str]:
    """The ways in which programs commonly print a value."""
    raw = value.encode(errors="surrogateescape")
    escaped = [json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1], repr(value)[1:-1], repr(raw)[2:-1]]
    quoted = [quote(raw), quote(raw, safe=""), quote_plus(raw)]
    fragments = [line.strip() for line in value.splitlines()] + base64.encodebytes(raw).decode().split()
    if "://" in value:
        fragments += [public(value).rstrip("/"), *_passwords_in(value)]
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        # Inside a longer text, such as `user:password`, base64 has three alignments, and the edges depend on the rest.
        for shift in range(3):
            encoded = encode(bytes(shift) + raw).decode()
            fragments.append(encoded[(shift * 8 + 5) // 6 : (shift + len(raw)) * 8 // 6])
    long_fragments = [fragment for fragment in fragments if len(fragment) >= _MIN_FRAGMENT]
    return {value, value.strip(), escaped[0].replace("/", "\\/"), *escaped, *quoted, *long_fragments}
