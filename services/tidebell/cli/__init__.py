"""The `tidebell` command. It imports the rest of Tidebell only when a command runs, so that it starts quickly."""

import os
import sys
from typing import Any

import click

from tidebell.cli import access, backup, calendar, completion, definitions, events, log, running, schedules, work_items
from tidebell.cli.output import printable
from tidebell.errors import TidebellError


class _Tidebell(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        except Exception as error:
            from schedule_core import DefinitionError

            if not isinstance(error, TidebellError | DefinitionError):
                raise
            for line in str(error).splitlines():
                click.echo(f"error: {printable(line)}", err=True)
            ctx.exit(getattr(error, "exit_status", 2))


@click.group(cls=_Tidebell, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tidebell")
def main() -> None:
    """Runs operations work by the calendar.

    Exit status: 0 success, 1 a failure, 2 bad input, 3 an edit is pending.
    """


for _module in (running, definitions, calendar, schedules, events, work_items, log, backup, access, completion):
    for _command in _module.COMMANDS:
        main.add_command(_command)
