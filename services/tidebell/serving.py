"""Runs services in this process until it is told to stop."""

import math
import os
import resource
import signal
import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress

import structlog

from tidebell import logs, wiring
from tidebell.collector import collect_rarely
from tidebell.data_folder import DataFolder
from tidebell.errors import BadInput
from tidebell.listening import Listener
from tidebell_catalog.files import Source
from tidebell_catalog.plans import plan_apply
from tidebell_console.changes.applying import apply
from tidebell_contracts import topics
from tidebell_contracts.access import ROLES, ROOT
from tidebell_matcher.service import Matching
from tidebell_runtime.log import Unreachable
from tidebell_runtime.loop import Loop
from tidebell_runtime.service import Runtime
from tidebell_runtime.store import Unavailable
from tidebell_runtime.turn import HEARTBEAT_SECONDS
from tidebell_work_items.threads import share_the_interpreter

logger = structlog.get_logger()

EVERYTHING = ("schedules", "matcher", "work-items", "console")


def up(environment: wiring.Environment, host: str, port: int, source: Source | None, actor: str) -> None:
    folder = DataFolder(environment)
    with folder.locked():
        token = folder.token(environment.get("TIDEBELL_TOKEN"))
        listener = Listener(host, port)
        folder.write("address", listener.url)
        _run(environment, EVERYTHING, listener, token, lambda runtime: _apply(runtime, source, actor), actor)


def serve(environment: wiring.Environment, host: str, port: int, name: str) -> None:
    if not wiring.is_cluster(environment):
        raise BadInput("`serve` is for a cluster: set TIDEBELL_KAFKA and TIDEBELL_DATABASE, or run `tidebell up`")
    if name == "console" and not environment.get("TIDEBELL_TOKEN"):
        raise BadInput("the console needs TIDEBELL_TOKEN: a long random text that callers must present")
    _run(environment, [name], Listener(host, port), environment.get("TIDEBELL_TOKEN", ""), lambda _: None)


def _run(
    environment: wiring.Environment,
    names: Collection[str],
    listener: Listener,
    token: str,
    prepare: Callable[[Runtime], object],
    user: str | None = None,
) -> None:
    """`user` is the person at the terminal, if there is one, who is given a link to sign in with."""
    logs.configure(environment)
    makers = wiring.makers(environment)
    on_faust = "matcher" in names and wiring.is_cluster(environment)
    if on_faust:
        del makers["matcher"]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        runtime = stack.enter_context(wiring.open_runtime(environment, waiting=listener.waiting))
        prepare(runtime)
        checks: list[Callable[[], str | None]] = []
        if chosen := [make for name, make in makers.items() if name in names]:
            loop = Loop(runtime, chosen)
            stack.callback(loop.stop)
            loop.start()
            checks.append(loop.trouble)
        matcher = _FaustMatcher(runtime)
        checks += [lambda: matcher.trouble] if on_faust else [] if chosen else [lambda: _unreachable(runtime)]

        def trouble() -> str | None:
            return next(filter(None, (check() for check in checks)), None)

        link = None
        if "console" in names:
            from tidebell_console.access import Caller
            from tidebell_console.app import create_app

            app = create_app(runtime, token, trouble, environment.get("TIDEBELL_ALLOWED_HOSTS", "").split(","))
            stack.enter_context(listener.serving(app))
            link = user and listener.url + app.state.credentials.link(Caller(ROOT, ROLES, user))
        # Only now, or the health check would pass before the console has the port.
        listener.trouble = trouble
        _tune()
        logger.info("running", services=", ".join(names), address=listener.url)
        if link:
            logger.info("sign_in", note="works once, within 15 minutes; `tidebell sign-in` prints another", link=link)
        stack.callback(_stopping)
        if on_faust:
            matcher.run(environment)
        else:
            threading.Event().wait()


def _apply(runtime: Runtime, source: Source | None, actor: str) -> None:
    if source is None:
        return
    with source.locating():
        result = apply(runtime, lambda view: plan_apply(view, source.definitions, now=True), "up", actor, wait=False)
    logger.info("applied", version=result["version"], changes=len(result["changes"]))
    for warning in result["warnings"]:
        logger.warning("definition_warning", name=warning["path"][-1], warning=warning["message"])
    for change in (change for change in result["changes"] if change["overwrites_console_edit"]):
        logger.warning(
            "console_edit_overwritten", name=change["name"], undo=f"tidebell rollback {result['version'] - 1}"
        )


def _stopping() -> None:
    logger.info("stopping", note="running steps finish first; a second signal stops at once")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: os._exit(128 + received))


def _tune() -> None:
    collect_rarely()
    share_the_interpreter(0)
    # Each running command holds several descriptors, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS may refuse what its own hard limit allows.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 65536 if hard < 0 else min(hard, 65536)), hard))


def _unreachable(runtime: Runtime) -> str | None:
    try:
        with runtime.store.reading() as transaction:
            transaction.run("SELECT 1")
        runtime.log.lag(topics.DEFINITIONS, {})
    except (Unavailable, Unreachable) as error:
        return str(error)
    return None


class _FaustMatcher:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.trouble: str | None = "starting"
        self._seen_at = -math.inf

    def run(self, environment: wiring.Environment) -> None:
        from tidebell_matcher import faust_app

        faust_app.run(
            wiring.kafka_settings(environment), Matching(self._runtime.definitions), self._report, self._runtime.store
        )

    def _report(self, trouble: str | None) -> None:
        """It takes no turns, so it marks its row only to be seen alive."""
        self.trouble = trouble
        if trouble is None and time.monotonic() - self._seen_at > HEARTBEAT_SECONDS:
            self._seen_at = time.monotonic()
            with suppress(Unavailable), self._runtime.store.writing() as transaction:
                transaction.run("UPDATE turns SET taken_at = ? WHERE service = 'matcher'", self._runtime.clock())
