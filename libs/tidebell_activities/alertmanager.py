"""Keeps one silence in a Prometheus Alertmanager for each hold on a computer."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from .definition import StepFailed
from .urls import public

if TYPE_CHECKING:
    import httpx

_TIMEOUT_SECONDS = 5.0
# A client cannot choose a silence's id, so its author and comment say whose it is.
_COMMENT = "Maintenance mode, held by "


class Hold(NamedTuple):
    holder: str
    computer: str
    until: float


class Alertmanager:
    def __init__(self, url: str, label: str = "instance", installation: str = "", ca_file: str | None = None) -> None:
        self.url = url.rstrip("/")
        self.label = label
        self._author = f"Tidebell ({installation})" if installation else "Tidebell"
        self._ca_file = ca_file

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self | None:
        if not (url := environment.get("TIDEBELL_ALERTMANAGER_URL")):
            return None
        return cls(
            url,
            environment.get("TIDEBELL_ALERTMANAGER_LABEL") or "instance",
            environment.get("TIDEBELL_INSTALLATION") or environment.get("TIDEBELL_TOPIC_PREFIX", ""),
            environment.get("TIDEBELL_CA_FILE"),
        )

    def reconcile(self, holds: Sequence[Hold], holders: Collection[str] | None = None) -> None:
        """Make this installation's silences equal to the holds: for the given holders, or for all."""
        from . import web

        wanted = [hold for hold in holds if holders is None or hold.holder in holders]
        with web.client(f"Alertmanager at {public(self.url)}", self._ca_file, _TIMEOUT_SECONDS) as client:
            standing = [
                silence
                for silence in self._silences(client)
                if holders is None or silence["comment"].removeprefix(_COMMENT) in holders
            ]
            to_save, to_expire = self._changes(wanted, standing, time.time())
            # New silences come first, so that a computer passing between holders is never without one.
            answers = [client.post(f"{self.url}/api/v2/silences", json=silence) for silence in to_save]
            expiries = [client.delete(f"{self.url}/api/v2/silence/{silence['id']}") for silence in to_expire]
            # Checked last, so that one refused silence doesn't hold up the others.
            for answer in answers + [expiry for expiry in expiries if expiry.status_code != 404]:
                self._check(answer)

    def _silences(self, client: "httpx.Client") -> list[dict[str, Any]]:
        answer = self._check(client.get(f"{self.url}/api/v2/silences"))
        try:
            return [
                silence
                for silence in answer.json()
                if silence["createdBy"] == self._author
                and silence["comment"].startswith(_COMMENT)
                and silence["status"]["state"] != "expired"
            ]
        except (ValueError, LookupError, TypeError) as error:
            raise StepFailed(f"What answers at {public(self.url)} is not an Alertmanager.") from error

    def _changes(
        self, holds: Sequence[Hold], standing: list[dict[str, Any]], now: float
    ) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """The silences to create or move, and those to expire."""
        wanted: dict[tuple[str, ...], dict[str, Any]] = {}
        for hold in sorted(holds, key=lambda hold: hold.until):
            # Alertmanager refuses an end that is past by the time it arrives.
            if hold.until > now + 1:
                silence = self._silence(hold, now)
                wanted[_identity(silence)] = silence
        to_save, to_expire = [], []
        for silence in sorted(standing, key=lambda silence: silence["id"]):
            match = wanted.pop(_identity(silence), None)
            if match is None:
                to_expire.append(silence)
            elif abs(_seconds(match["endsAt"]) - _seconds(silence["endsAt"])) >= 1:
                # With any other start, Alertmanager would replace the silence instead of moving its end.
                to_save.append(match | {"id": silence["id"], "startsAt": silence["startsAt"]})
        return [*to_save, *wanted.values()], to_expire

    def _silence(self, hold: Hold, now: float) -> dict[str, Any]:
        # Alertmanager anchors the expression at both ends. `re.escape` escapes more than Go's syntax needs.
        pattern = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", hold.computer) + "(:[0-9]+)?"
        return {
            "matchers": [{"name": self.label, "value": pattern, "isRegex": True, "isEqual": True}],
            # A past start becomes the server's now, even if its clock is behind ours.
            "startsAt": _timestamp(now - 3600),
            "endsAt": _timestamp(hold.until),
            "createdBy": self._author,
            "comment": _COMMENT + hold.holder,
        }

    def _check(self, answer: "httpx.Response") -> "httpx.Response":
        if not answer.is_success:
            raise StepFailed(f"Alertmanager at {public(self.url)} answered {answer.status_code}: {answer.text[:200]}")
        return answer


def _identity(silence: dict[str, Any]) -> tuple[str, ...]:
    return (silence["comment"], *(f"{matcher['name']}={matcher['value']}" for matcher in silence["matchers"]))


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
