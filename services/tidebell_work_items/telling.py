"""A readable log line for each thing that an operator would want to see happen."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import structlog

from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.events import FAILED
from tidebell_work_items.core.run import Run, Surroundings

logger = structlog.get_logger()

WORK_ITEMS_PER_TURN = 20


def tell(runs: Mapping[int, Run], around: Surroundings) -> None:
    """In a burst only failures and `log` steps get lines of their own, since the history has the rest."""
    changed = list(islice((number for number, run in runs.items() if run.facts), WORK_ITEMS_PER_TURN + 1))
    if burst := len(changed) > WORK_ITEMS_PER_TURN:
        changed = sorted({*around.lines, *(it.item.number for it in around.publications if it.type == FAILED)})
        logger.debug("busy_turn", work_items=len(runs))
    for number in changed:
        _tell(runs[number], briefly=burst)


def _tell(run: Run, *, briefly: bool) -> None:
    created = run.item.created
    about: dict[str, Any] = {"workflow": created.workflow} | ({"range": created.range} if created.range else {})
    about["work_item"] = run.item.id
    lines = run.around.lines.get(run.item.number, {})
    for place, fact in enumerate(run.facts):
        match fact:
            case facts.StepEnded() if place in lines:
                level, message = lines[place]
                getattr(logger, level)("log", message=message, **about)
            case facts.Ended(state="failed" | "skipped" | "cancelled"):
                logger.warning(f"work_item_{fact.state}", reason=fact.reason, **about)
            case _ if briefly:
                pass
            case facts.Began():
                logger.info("work_item_began", **about)
            case facts.HoldsPlaced():
                logger.info("maintenance_mode_set", computers=_some(fact.computers), **about)
            case facts.HoldsReleased():
                logger.info("maintenance_mode_cleared", computers=_some(fact.computers or ["all"]), **about)
            case facts.WaitBegan():
                logger.info("work_item_waiting", until=fact.description, **about)
            case facts.AttemptFailed():
                logger.warning("attempt_failed", error=fact.error, **about)
            case facts.Ended():
                logger.info("work_item_completed", **about)


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
