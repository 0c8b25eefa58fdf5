"""Performs activities as the work-item service does."""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from tidebell_activities import Context, Outcome, Part, Secrets, Spliced, find, perform

HOSTILE = "a \"b\" 'c'\n$(d) `e` ../f ${{ secrets.KEY }} %2F&g=h#i*"


def value(text: object) -> Part:
    return Part("value", str(text))


def secret(name: str) -> Part:
    return Part("secret", name)


def spliced(*parts: str | Part) -> Spliced:
    return Spliced([part if isinstance(part, Part) else Part("literal", part) for part in parts])


def context(**settings: str) -> Context:
    environment = {"PATH": os.environ["PATH"], **settings}
    return Context("item-1.step", 1, "item-1", "step", Secrets(environment), environment)


def run(name: str, inputs: dict[str, Any], **settings: str) -> Outcome:
    return perform(find(name), inputs, context(**settings))


def succeed(name: str, inputs: dict[str, Any], **settings: str) -> dict[str, Any]:
    outputs, error = run(name, inputs, **settings)
    assert error is None
    return outputs


def fail(name: str, inputs: dict[str, Any], **settings: str) -> str:
    error = run(name, inputs, **settings).error
    assert error is not None
    return error


@contextmanager
def started(name: str, inputs: dict[str, Any], **settings: str) -> Iterator[tuple[Context, Future[Outcome]]]:
    step = context(**settings)
    with ThreadPoolExecutor(1) as pool:
        try:
            yield step, pool.submit(perform, find(name), inputs, step)
        finally:
            step.stop()
