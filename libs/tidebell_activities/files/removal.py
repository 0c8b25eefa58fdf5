"""The `delete_files` and `clean_up` activities."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from pydantic import Field

from ..context import Context
from ..definition import Span, StepFailed, activity
from ..text import Texts
from .inputs import FileInputs
from .report import FileOutputs, reporting
from .search import File, find
from .sites import Sites, attempting


class DeleteInputs(FileInputs):
    path: Texts = Field(description="A path or a list of paths, with wildcards if wanted.")
    min_files: int = Field(0, ge=0, description="Fail, and delete nothing, if fewer files match.")
    dry_run: bool = Field(False, description="Only report what would be deleted.")


class CleanUpInputs(DeleteInputs):
    path: Texts = Field(description="A folder, or a path that ends in a wildcard, or a list of these.")
    older_than: Span = Field(description="How long ago a file must have last changed, such as `30d`.")
    recursive: bool = Field(False, description="Look in the folders below as well.")
    min_files: int = Field(0, ge=0, description="Fail, and delete nothing, if fewer files of any age match.")


@activity("delete_files")
def delete_files(inputs: DeleteInputs, context: Context) -> FileOutputs:
    """Delete files. A link is deleted itself, and is never followed. Folders stay."""
    with Sites(inputs, context) as sites:
        return _delete(find(inputs.path, sites, inputs.min_files, "delete"), lambda file: True, inputs, context)


@activity("clean_up", repeatable=True)
def clean_up(inputs: CleanUpInputs, context: Context) -> FileOutputs:
    """Delete the files in a folder that have not changed for some time. Links and folders stay."""
    cutoff = time.time() - inputs.older_than.total_seconds

    def is_old(file: File) -> bool:
        modified = file.site.details(file.path).modified
        if modified is None:
            raise StepFailed(f"The server does not say when {file} last changed.")
        return modified < cutoff

    with Sites(inputs, context) as sites:
        return _delete(find(inputs.path, sites, inputs.min_files, "clean", inputs.recursive), is_old, inputs, context)


def _delete(files: Sequence[File], due: Callable[[File], bool], inputs: DeleteInputs, context: Context) -> FileOutputs:
    with reporting() as outputs:
        for file in files:
            context.checkpoint()
            # A file that has gone in the meantime is no failure.
            with attempting(f"delete {file}"), suppress(FileNotFoundError):
                if due(file):
                    if not inputs.dry_run:
                        file.site.remove(file.path)
                    outputs.add(file.path)
    return outputs
