"""A typed client of the HTTP API, for applications and for the command line."""

import getpass
import os
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self, cast
from urllib.parse import quote

import httpx
import orjson

from tidebell.data_folder import DataFolder
from tidebell.errors import BadInput, NotFound, NotRunning, TidebellError
from tidebell_contracts import api

ENDED = ("completed", "failed", "cancelled", "skipped")
PAGE = 2000


def current_user() -> str:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "unknown"


class Client:
    """With no arguments it finds the system as the command line does: by TIDEBELL_URL, or else TIDEBELL_DATA."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, user: str | None = None, timeout: float = 300
    ) -> None:
        folder = DataFolder(os.environ)
        url, token = url or os.environ.get("TIDEBELL_URL"), token or os.environ.get("TIDEBELL_TOKEN")
        # The folder's token is only ever sent to the folder's own address.
        if not url or (not token and url.rstrip("/") == folder.read("address")):
            url, token = folder.read("address"), token or folder.read("token")
        if url is None:
            raise NotRunning(
                f"Tidebell is not running on {folder.path}. Start it with `tidebell up`, or set TIDEBELL_URL"
            )
        if not token or not token.isascii() or not token.isprintable():
            raise TidebellError(f"set TIDEBELL_TOKEN to the token of {url}")
        if not _is_address(url):
            raise BadInput(f"{url!r} is not an address such as http://127.0.0.1:8460")
        self.url = url
        secure = url.startswith("https://")
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}", "Tidebell-User": quote(user or current_user())},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 5)),
            verify=secure,  # Loading the certificates takes longer than most calls.
            trust_env=secure,  # A proxy must not see the token in the clear.
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def apply(
        self,
        definitions: Mapping[str, Any],
        *,
        now: bool = False,
        prune: bool = False,
        dry_run: bool = False,
        reason: str = "",
    ) -> api.Applied:
        """Takes what a definitions file holds. Applying the same again changes nothing."""
        options = {"now": now, "prune": prune, "dry_run": dry_run, "reason": reason}
        return cast(api.Applied, self.post("applies", {"definitions": definitions, **options}))

    def publish(self, type: str, data: Any = None, *, source: str, id: str | None = None) -> str:
        """Gives the event's id. Choose `id` yourself if you may send the event twice."""
        id = id or uuid.uuid4().hex
        self.emit([{"specversion": "1.0", "id": id, "source": source, "type": type, "data": data}])
        return id

    def emit(self, events: Iterable[Mapping[str, Any] | bytes]) -> int:
        """Publishes CloudEvents, all or none."""
        lines = b"\n".join(event if isinstance(event, bytes) else orjson.dumps(event) for event in events)
        return int(self._call("POST", "events", lines, "application/x-ndjson")["count"])

    def run_now(
        self,
        schedule: str,
        *,
        range: str | None = None,
        length: str | None = None,
        workflow: str | None = None,
        reason: str = "",
    ) -> api.Answer:
        body = {"schedule": schedule, "range": range, "for": length, "workflow": workflow, "reason": reason}
        return cast(api.Answer, self.post("schedules/run-now", body))

    def work_items(
        self, *, state: str | None = None, workflow: str | None = None, range: str | None = None
    ) -> Iterator[api.WorkItem]:
        """The oldest first."""
        return self.pages("work-items", state=state, workflow=workflow, range=range, order="oldest")

    def work_item(self, id: str, *, steps: int = 1000) -> api.WorkItemDetail:
        return cast(api.WorkItemDetail, self.get(f"work-items/{path_part(id)}", steps=steps))

    def started_by(self, source: str, event_id: str, *, timeout: float | None = 60) -> list[str]:
        """The ids of the work items that an event started, once it has been matched."""
        from tidebell_contracts.ids import event_uid

        for _ in _polling(timeout, f"the event {event_id} has not been matched"):
            with suppress(NotFound):
                return list(self.get(f"events/{event_uid(source, event_id)}")["started"])
        raise AssertionError

    def follow(self, id: str, *, timeout: float | None = None) -> Iterator[api.WorkItemDetail]:
        """The work item each time that it is seen to have changed, until it ends."""
        last = None
        for _ in _polling(timeout, f"work item {id} has not ended"):
            if last != (last := self.work_item(id)):
                yield last
            if last["state"] in ENDED:
                return

    def wait(self, id: str, *, timeout: float | None = None) -> api.WorkItemDetail:
        *_, last = self.follow(id, timeout=timeout)
        return last

    def get(self, path: str, /, **query: Any) -> Any:
        """Any GET under `/api/`."""
        return self._call("GET", path, query={name: value for name, value in query.items() if value is not None})

    def post(self, path: str, body: Mapping[str, Any]) -> Any:
        """Any POST under `/api/`."""
        return self._call("POST", path, orjson.dumps(body, option=orjson.OPT_NON_STR_KEYS), "application/json")

    def pages(self, path: str, /, **query: Any) -> Iterator[Any]:
        """Every entry of a list."""
        page = {"next": query.pop("cursor", None)}
        while page := self.get(path, **{"limit": PAGE, **query}, cursor=page["next"]):
            yield from page["items"]
            if page["next"] is None:
                return

    def _call(self, method: str, path: str, body: bytes = b"", kind: str = "", query: Any = None) -> Any:
        if len(body) > api.MAX_REQUEST_BYTES:
            raise BadInput(f"the request has {len(body):,} bytes, and the limit is {api.MAX_REQUEST_BYTES:,}")
        try:
            headers = {"Content-Type": kind} if kind else None
            response = self._http.request(method, f"/api/{path}", content=body or None, params=query, headers=headers)
        except httpx.TransportError as error:
            raise NotRunning(f"Tidebell does not answer at {self.url} ({error}). Is `tidebell up` running?") from None
        is_json = "json" in response.headers.get("content-type", "")
        answer = orjson.loads(response.content) if is_json else {}
        if response.is_success and is_json:
            return answer
        message = answer.get("message") or f"{self.url} answered {response.status_code}: {response.text[:300]}"
        if response.status_code in (404, 413, 422):
            raise (NotFound if response.status_code == 404 else BadInput)(message, answer.get("problems"))
        if response.status_code >= 500:
            message = f"{message.rstrip('.')}. See `tidebell status`, and the services' logs"
        raise TidebellError(message)


def _is_address(url: str) -> bool:
    with suppress(httpx.InvalidURL):
        return url.startswith(("http://", "https://")) and bool(httpx.URL(url).host)
    return False


def path_part(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E") or "%20"


def _polling(timeout: float | None, complaint: str) -> Iterator[None]:
    began = time.monotonic()
    while True:
        yield
        if timeout is not None and time.monotonic() - began > timeout:
            raise TimeoutError(f"{complaint} after {timeout:g} s")
        time.sleep(min(0.5, 0.01 + (time.monotonic() - began) / 10))
