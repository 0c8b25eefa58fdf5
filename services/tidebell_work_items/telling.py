"""A readable log line for each thing that an operator would want to see happen."""

from typing import Any

import structlog

from tidebell_contracts import work_item_facts as facts
from tidebell_work_items.core.run import Run

logger = structlog.get_logger()

WORK_ITEMS_PER_TURN = 20


def tell(runs: list[Run]) -> None:
    """In a burst only failures and `log` steps get lines of their own, since the history has the rest."""
    burst = len(runs) > WORK_ITEMS_PER_TURN
    for run in runs:
        ended = run.item.ended
        if not burst or run.lines or (ended and ended.state == "failed"):
            _tell(run, briefly=burst)
    if burst:
        logger.debug("work_items_advanced", count=len(runs))


def _tell(run: Run, *, briefly: bool) -> None:
    created = run.item.created
    about: dict[str, Any] = {"workflow": created.workflow} | ({"range": created.range} if created.range else {})
    about["work_item"] = run.item.id
    for place, fact in enumerate(run.facts):
        match fact:
            case facts.StepEnded() if place in run.lines:
                level, message = run.lines[place]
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
