"""Turns a template into a page, with times in the reader's zone. Jinja escapes every value."""

import json
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import unquote, urlencode
from zoneinfo import ZoneInfo

import jinja2
from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup
from pydantic import BeforeValidator

from schedule_core import time_zone
from tidebell_catalog.problems import SINGULAR
from tidebell_console.api.common import Cursor, Name
from tidebell_console.reading.paging import Paging
from tidebell_contracts.times import instant_of

ROWS = 50

# A form sends its empty fields too.
Filter = Annotated[Name | None, BeforeValidator(lambda text: text or None)]

_UNITS = ((86400, "d"), (3600, "h"), (60, "m"), (1, "s"))


async def _paging(cursor: Cursor = None) -> Paging:
    return Paging(ROWS, cursor)


Rows = Annotated[Paging, Depends(_paging)]


def zone_of(request: Request) -> ZoneInfo:
    try:
        return time_zone(unquote(request.cookies.get("tidebell_zone", "UTC")))
    except ValueError:
        return time_zone("UTC")


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    common = {
        "request": request,
        "asker": getattr(request.state, "caller", None),
        "zone": zone_of(request),
        "now": request.app.state.runtime.clock(),
    }
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(common | values), status)


def failure(request: Request, status: int, message: str) -> Response:
    if status == 401:
        wanted = request.scope["path"] + f"?{request.url.query}" * bool(request.url.query)
        return RedirectResponse(url("/sign-in", next=wanted if wanted != "/" else None), 303)
    return render(request, "failure", status, status=status, message=message)


def url(path: str, /, **query: Any) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def page_of(kind: str, name: str) -> str:
    return url(f"/{kind}/show", name=name)


def length(seconds: float) -> str:
    """The two largest units, as in 2h 30m."""
    if 0 < seconds < 1:
        return f"{max(1, round(seconds * 1000))}ms"
    parts: list[tuple[int, str]] = []
    left = round(seconds)
    for size, unit in _UNITS:
        count, left = divmod(left, size)
        parts += [(count, unit)] if count or parts else []
    return " ".join(f"{count}{unit}" for count, unit in parts[:2] if count) or "0s"


@jinja2.pass_context
def _here(context: Any, **changes: Any) -> str:
    """This page's address with some of its query changed."""
    request = context["request"]
    return url(request.scope["path"], **{**request.query_params, "cursor": None, **changes})


@jinja2.pass_context
def _when(context: Any, time: str | None, shape: str | None = None) -> Markup:
    if not time:
        return Markup()
    try:
        local = datetime.fromtimestamp(instant_of(time), context["zone"])
    except (ValueError, OverflowError):  # An outside event may give a time at the very edge of the calendar.
        return Markup("<time>{}</time>").format(time)
    year = " %Y" * (local.year != datetime.fromtimestamp(context["now"], context["zone"]).year)
    shown = local.strftime(shape or f"%a %-d %b{year}, %H:%M" + ":%S" * bool(local.second))
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(time, shown)


@jinja2.pass_context
def _from_now(context: Any, time: str) -> str:
    ahead = round(instant_of(time) - context["now"])
    return f"in {length(ahead)}" if ahead > 0 else f"{length(-ahead)} ago" if ahead else "now"


@jinja2.pass_context
def _lasting(context: Any, start: str | None, end: str | None) -> str:
    return length(max(0, (instant_of(end) if end else context["now"]) - instant_of(start))) if start else ""


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"url": url, "here": _here, "page_of": page_of, "singular": SINGULAR}
_TEMPLATES.filters |= {
    "instant": instant_of,
    "when": _when,
    "from_now": _from_now,
    "lasting": _lasting,
    "number": "{:,}".format,
    "counted": lambda count, thing: f"{count:,} {thing}{'s' * (count != 1)}",
    "sentence": lambda text: text[:1].upper() + text[1:],
    "json": lambda value, indent=None: json.dumps(value, ensure_ascii=False, indent=indent),
}
