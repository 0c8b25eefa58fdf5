"""Commands that look after the data folder."""

import click

COMMANDS: tuple[click.Command, ...] = ()
