"""Commands that work on the log."""

import click

COMMANDS: tuple[click.Command, ...] = ()
