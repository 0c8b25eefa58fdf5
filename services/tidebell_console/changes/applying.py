"""Plans an apply, publishes it, and says what it changes."""

import threading
from collections.abc import Callable

from schedule_core import Problem
from tidebell_catalog.catalog import View
from tidebell_catalog.plans import Plan
from tidebell_console.changes import waiting
from tidebell_console.changes.occurrences import differences
from tidebell_console.errors import Refused
from tidebell_contracts import api
from tidebell_contracts.applies import Apply, Entry
from tidebell_runtime.service import Runtime

ATTEMPTS = 20

# Applies from one process would only void each other.
_one_at_a_time = threading.Lock()


def apply(
    runtime: Runtime,
    make_plan: Callable[[View], Plan],
    action: str,
    actor: str,
    reason: str = "",
    *,
    dry_run: bool = False,
    wait: bool = True,
) -> api.Applied:
    with _one_at_a_time:
        for _ in range(ATTEMPTS):
            plan = make_plan(runtime.definitions.catch_up().latest)
            publishing = bool(plan.entries) and not dry_run
            message = Apply(plan.before.version, action, actor, reason, plan.entries)
            if not publishing or runtime.definitions.publish(message, runtime.clock()):
                break
        else:
            raise Refused("other applies kept getting there first; try again")
    version, sql = plan.before.version + publishing, "SELECT 1 FROM turns WHERE service = 'schedules' AND catalog >= ?"
    in_force = wait and not dry_run and waiting.until(runtime.store, "schedules", lambda t: t.one(sql, version))
    occurrences, not_compared = differences(plan, runtime.clock())
    return api.Applied(
        version=version,
        dry_run=dry_run,
        in_force=bool(in_force),
        changes=[_change(plan.before.entry(entry.kind, entry.name), entry) for entry in plan.entries],
        pending=plan.pending,
        warnings=[fault(problem) for problem in plan.warnings],
        occurrences=occurrences,
        not_compared=not_compared,
    )


def fault(problem: Problem) -> api.Fault:
    return api.Fault(path=list(problem.path), message=problem.message, line=problem.line)


def _change(old: Entry | None, new: Entry) -> api.Change:
    change = api.Change(
        kind=new.kind,
        name=new.name,
        action="added" if old is None else "deleted" if new.body is None else "pending" if new.pending else "changed",
        revision=new.revision,
        overwrites_console_edit=old is not None and old.origin == "console" and new.origin != "console",
    )
    if old and new.body and new.revision == old.revision and new.production != old.production:
        change["action"], change["revision"] = "promoted" if new.production else "retired", new.production
    return change
