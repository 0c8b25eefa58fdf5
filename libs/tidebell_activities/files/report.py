"""Counts what a file activity has done, so that even a failure tells how far it came."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import Field

from ..definition import Outputs, StepFailed

MAX_LISTED = 1000


class FileOutputs(Outputs):
    count: int = Field(0, description="How many files.")
    files: list[str] = Field(
        default_factory=list, description="The first 1,000 paths made or deleted, without their server."
    )

    def add(self, path: str) -> None:
        self.count += 1
        if self.count <= MAX_LISTED:
            self.files.append(path)


@contextmanager
def reporting() -> Iterator[FileOutputs]:
    outputs = FileOutputs(count=0)
    try:
        yield outputs
    except StepFailed as failure:
        failure.outputs = outputs
        raise
