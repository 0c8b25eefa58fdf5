"""The `copy_files` and `move_files` activities."""

import errno
import posixpath
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

from pydantic import Field

from ..context import Context
from ..definition import StepFailed, activity
from ..text import Text, Texts
from .inputs import FileInputs
from .local import LocalSite
from .location import Location, locate
from .report import FileOutputs, reporting
from .search import File, find
from .site import WritableSite
from .sites import Sites, attempting


class TransferInputs(FileInputs):
    from_: Texts = Field(alias="from", description="A path or a list of paths, with wildcards if wanted.")
    to: Text = Field(description="A folder, if it exists or ends with `/`, and otherwise the new name of one file.")
    min_files: int = Field(1, ge=0, description="Fail, and do nothing, if fewer files match.")
    overwrite: bool = Field(True, description="If false, fail and do nothing when a file of the same name is there.")


@activity("copy_files")
def copy_files(inputs: TransferInputs, context: Context) -> FileOutputs:
    """Copy files. Each copy appears whole or not at all, and missing folders are made."""
    return _transfer(inputs, context, move=False)


@activity("move_files")
def move_files(inputs: TransferInputs, context: Context) -> FileOutputs:
    """Move files. Each is deleted only once its copy is whole, and only if it did not change meanwhile."""
    return _transfer(inputs, context, move=True)


def _transfer(inputs: TransferInputs, context: Context, move: bool) -> FileOutputs:
    location = locate(inputs.to)
    # An FTP connection carries one transfer at a time, so the two sides never share one.
    with Sites(inputs, context) as sources, Sites(inputs, context) as destinations, reporting() as outputs:
        files = find(inputs.from_, sources, inputs.min_files)
        site = destinations.of(location)
        if not isinstance(site, WritableSite):
            raise StepFailed(f"{location} cannot be a destination, because HTTP cannot make a copy appear whole.")
        with attempting(f"write to {location}"):
            targets = _plan(files, site, location, inputs.overwrite)
        destination = _Destination(site, context)
        for target, file in targets.items():
            context.checkpoint()
            with attempting(f"{'move' if move else 'copy'} {file} to {site.address}{target}"):
                (destination.move if move else destination.copy)(file, target)
            outputs.add(target)
    return outputs


def _plan(files: Sequence[File], site: WritableSite, location: Location, overwrite: bool) -> dict[str, File]:
    """The target of each file. Whatever would lose a file is refused before any is touched."""
    if any(segment.pattern for segment in location.segments):
        raise StepFailed(f"The destination {location} cannot have a wildcard.")
    resolved = site.resolve(location.path)
    if resolved == "/" and not location.server:
        raise StepFailed(f"The destination {location} is refused, because it is the root.")
    into_folder = location.names_folder or site.is_folder(resolved)
    # Only the folder is resolved: a link with the file's name is replaced, not written through.
    folder = resolved if into_folder else site.resolve(location.up_to(-1))

    sources = {str(file) for file in files}
    targets: dict[str, File] = {}
    for file in files:
        target = posixpath.join(folder, file.name if into_folder else location.segments[-1].name)
        shown = site.address + target
        if target in targets:
            hint = "" if into_folder else " End the destination with / to make it a folder."
            raise StepFailed(f"Both {targets[target]} and {file} would become {shown}.{hint}")
        if shown in sources:
            raise StepFailed(f"{shown} is both a source and a destination.")
        if not overwrite and site.kind(target):
            raise StepFailed(f"{shown} exists already, and `overwrite` is false.")
        targets[target] = file
    return targets


class _Destination:
    def __init__(self, site: WritableSite, context: Context) -> None:
        self._site = site
        self._context = context
        self._made: set[str] = set()
        self._distinct: set[tuple[str, str]] = set()

    def copy(self, file: File, target: str) -> None:
        folder = self._make_folder_for(target)
        partial = f".tidebell-{uuid4().hex}.part"
        path = posixpath.join(folder, partial)
        try:
            with closing(file.read(self._context)) as chunks:
                self._site.write(path, chunks, file.site.details(file.path).permissions)
            self._refuse_same_file(file, target, partial)
            self._site.rename(path, target)
        except BaseException:
            with suppress(Exception):
                self._site.remove(path)
            raise

    def move(self, file: File, target: str) -> None:
        if self._renamed(file, target):
            return
        before = file.site.details(file.path)
        self.copy(file, target)
        if file.site.details(file.path)[:2] != before[:2]:
            raise StepFailed(f"{file} changed while it was copied, so it was not deleted.")
        file.site.remove(file.path)

    def _renamed(self, file: File, target: str) -> bool:
        """Within one local file system, a plain file is moved without copying it."""
        if not (isinstance(file.site, LocalSite) and isinstance(self._site, LocalSite)):
            return False
        if Path(target).exists() and Path(target).samefile(file.path):
            raise StepFailed(f"{file} and {target} are the same file.")
        if Path(file.path).is_symlink():  # Renamed, a relative link would dangle.
            return False
        self._make_folder_for(target)
        try:
            self._site.rename(file.path, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            return False
        return True

    def _make_folder_for(self, target: str) -> str:
        folder = posixpath.dirname(target)
        if folder not in self._made:
            self._site.make_folders(folder)
            self._made.add(folder)
        return folder

    def _refuse_same_file(self, file: File, target: str, partial: str) -> None:
        """One folder can have two addresses. It gives itself away by showing the partial copy beside the source."""
        folder, name = posixpath.split(file.path)
        folders = (file.site.address + folder, posixpath.dirname(target))
        if file.site.readable(name).casefold() != posixpath.basename(target).casefold() or folders in self._distinct:
            return
        if file.site.holds(posixpath.join(folder, partial)):
            raise StepFailed(f"{file} and {self._site.address}{target} are the same file.")
        self._distinct.add(folders)
