"""Log lines: readable by default, and JSON Lines with TIDEBELL_LOG_FORMAT=json."""

import logging
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TextIO, cast

import structlog

from tidebell.errors import BadInput


class _Output:
    """Drops the lines that a full disk or a closed pipe refuses, since the work matters more than its log."""

    def write(self, text: str) -> None:
        with suppress(OSError):
            sys.stdout.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            sys.stdout.flush()


def configure(environment: Mapping[str, str]) -> None:
    level = (environment.get("TIDEBELL_LOG_LEVEL") or "info").upper()
    if level not in ("DEBUG", "INFO", "WARNING", "ERROR"):
        raise BadInput(f"TIDEBELL_LOG_LEVEL is debug, info, warning or error, not {level.lower()!r}")
    render: list[Any] = [
        structlog.processors.TimeStamper(fmt="%Y-%m-%d %H:%M:%S", utc=False),
        # Quoted values can't forge a line, and a plain traceback shows no variables, which might hold secrets.
        structlog.dev.ConsoleRenderer(
            colors=sys.stdout.isatty(),
            repr_native_str=True,
            sort_keys=False,
            pad_event_to=24,
            exception_formatter=structlog.dev.plain_traceback,
        ),
    ]
    if environment.get("TIDEBELL_LOG_FORMAT", "").lower() == "json":
        processors = structlog.processors
        render = [processors.TimeStamper(fmt="iso"), processors.format_exc_info, processors.JSONRenderer()]
    output = cast(TextIO, _Output())
    structlog.configure(
        processors=[structlog.processors.add_log_level, *render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(output),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(output)
    named = [structlog.stdlib.add_log_level, structlog.stdlib.add_logger_name]
    plain = structlog.stdlib.ProcessorFormatter.remove_processors_meta
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(foreign_pre_chain=named, processors=[plain, *render]))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # Tidebell names an unreachable broker or database itself, once; these would on every try.
    for name in ("kafka", "aiokafka", "sqlalchemy.pool"):
        logging.getLogger(name).setLevel(logging.DEBUG if level == "DEBUG" else logging.CRITICAL)
