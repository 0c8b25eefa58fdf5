"""Commands that look after the data folder."""

import os
from pathlib import Path

import click

from tidebell.cli import options
from tidebell.cli.output import json_lines, say
from tidebell.data_folder import DataFolder
from tidebell.errors import BadInput


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.as_json
def backup(file: Path, as_json: bool) -> None:
    """Copy the embedded mode's data to FILE, running or not."""
    from tidebell.backups import back_up

    back_up(folder := _folder(), file)
    _report(f"Backed {folder.path} up to {file}.", folder, file, as_json)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.as_json
def restore(file: Path, as_json: bool) -> None:
    """Fill an empty data folder from the backup FILE."""
    from tidebell import backups

    backups.restore(folder := _folder(), file)
    _report(f"Restored {folder.path}. It knows nothing of what ran after the backup.", folder, file, as_json)


def _folder() -> DataFolder:
    if os.environ.get("TIDEBELL_KAFKA") or os.environ.get("TIDEBELL_DATABASE"):
        raise BadInput("this is for the embedded mode; a cluster's data is its topics, and `rebuild` makes the rest")
    return DataFolder(os.environ)


def _report(message: str, folder: DataFolder, file: Path, as_json: bool) -> None:
    if as_json:
        json_lines([{"folder": str(folder.path), "file": str(file), "bytes": file.stat().st_size}])
    else:
        say(message)


COMMANDS = (backup, restore)
