"""The log: dead letters and replay."""

import math

from fastapi import APIRouter

from tidebell_console.access import Actor
from tidebell_console.api.common import Asking, Name, Paged, System, instant
from tidebell_console.changes.resending import resend
from tidebell_console.reading import dead_letters, matches
from tidebell_contracts import api

router = APIRouter(tags=["log"])


@router.get("/matches")
def list_matches(
    system: System, paging: Paged, since: Name | None = None, until: Name | None = None
) -> api.Page[matches.Match]:
    """Every event that the log took in that stretch, with the workflows that it started. Always the oldest first."""
    first, last = instant(since), instant(until)
    return matches.matches(system.log, paging.limit, paging.cursor, first or 0, math.inf if last is None else last)


@router.get("/dead-letters")
def list_dead_letters(system: System, paging: Paged) -> api.Page[dead_letters.Letter]:
    return dead_letters.letters(system.log, paging)


@router.get("/dead-letters/{id}")
def show_dead_letter(id: Name, system: System) -> dead_letters.LetterDetail:
    return dead_letters.letter(system.log, id)


@router.post("/dead-letters/{id}/resend")
def resend_dead_letter(id: Name, body: Asking, system: System, actor: Actor) -> api.Answer:
    """Publishes the message again. If it still can't be read, it becomes a new dead letter."""
    return resend(system, id, actor, body.reason)
