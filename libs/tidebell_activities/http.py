"""The `http` activity."""

from contextlib import suppress
from typing import Annotated, Any, Self
from urllib.parse import quote, urlencode

import orjson
from pydantic import AfterValidator, Field, model_validator

from .context import Context
from .definition import Inputs, Outputs, StepFailed, activity
from .limits import MAX_TEXT_BYTES, cut_mark, shorten
from .text import Data, Numbers, Spliced, Text, Word, one_line
from .urls import public, splice_url, split_url

MAX_JSON_BYTES = 1024 * 1024

# Servers may refuse a key that is not plain ASCII.
_VISIBLE_ASCII = "".join(map(chr, range(0x21, 0x7F)))


def _check_scheme(url: str) -> str:
    if not isinstance(url, Spliced) and not url.lower().startswith(("http://", "https://")):
        raise ValueError("must begin with http:// or https://")
    return url


class HttpInputs(Inputs):
    url: Annotated[Text, AfterValidator(_check_scheme)] = Field(description="Values in it are percent-encoded.")
    method: str = Field("GET", pattern=r"^[A-Za-z]+$", description="The request's method.")
    query: dict[str, Word | list[Word]] = Field(default_factory=dict, description="Parameters to add to the URL.")
    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")], Word] = Field(
        default_factory=dict, description="Headers to send. `Idempotency-Key` is the step's key unless it is given."
    )
    json_: Data = Field(None, alias="json", description="A body to send as JSON.")
    body: str | None = Field(None, description="A body to send as it is, in UTF-8.")
    ok_statuses: Numbers | None = Field(None, description="The statuses that count as success. By default, any 2xx.")
    follow_redirects: bool = Field(True, description="No header and no body is passed on to another host.")
    ca_file: str | None = Field(None, description="A PEM file of further certificate authorities to trust.")

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if self.json_ is not None and self.body is not None:
            raise ValueError("give json or body, not both")
        return self


class HttpOutputs(Outputs):
    status: int = Field(description="The response's status.")
    headers: dict[str, str] = Field(description="Its headers, with names in lower case.")
    body: str = Field(description="Its body, as text.")
    json_: Any = Field(alias="json", description="Its body, parsed. Null unless that is JSON of at most 1 MiB.")


@activity("http")
def http(inputs: HttpInputs, context: Context) -> HttpOutputs:
    """Send an HTTP request, and check the status of the response."""
    from . import web

    method, url = inputs.method.upper(), _url(inputs)
    headers = {"idempotency-key": quote(context.key, safe=_VISIBLE_ASCII).encode()}
    content = None if inputs.body is None else inputs.body.encode()
    if inputs.json_ is not None:
        headers["content-type"], content = (
            b"application/json",
            orjson.dumps(inputs.json_, option=orjson.OPT_NON_STR_KEYS),
        )
    headers |= {name.lower(): one_line(value).strip().encode() for name, value in inputs.headers.items()}

    with web.request(
        method, url, context, inputs.ca_file, inputs.follow_redirects, headers=headers, content=content
    ) as response:
        body, whole = web.read(response, MAX_JSON_BYTES)
    text, parsed = body.decode(response.encoding or "utf-8", errors="replace"), None
    if whole:
        with suppress(orjson.JSONDecodeError):
            parsed = orjson.loads(body)
    else:
        text = text.encode()[: MAX_TEXT_BYTES - 64].decode(errors="ignore") + cut_mark("the rest")

    status = response.status_code
    outputs = HttpOutputs(status=status, headers=dict(response.headers), body=shorten(text), json=parsed)
    if status not in (inputs.ok_statuses or range(200, 300)):
        raise StepFailed(f"{method} {public(url)} answered {status}. {shorten(text, 400)}", outputs)
    return outputs


def _url(inputs: HttpInputs) -> str:
    url = split_url(splice_url(inputs.url))
    return url._replace(query="&".join(filter(None, [url.query, urlencode(inputs.query, doseq=True)]))).geturl()
