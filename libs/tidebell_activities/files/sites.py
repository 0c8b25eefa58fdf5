"""Opens the site that a location is on, and words its failures."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..context import Context
from ..definition import StepFailed
from ..urls import public, split_url
from .inputs import FileInputs
from .local import LocalSite
from .location import Location
from .site import Site


@contextmanager
def attempting(action: str) -> Iterator[None]:
    """Each protocol's library has its own exceptions. All of them fail the step in the same words."""
    try:
        yield
    except StepFailed:
        raise
    except Exception as error:
        raise StepFailed(f"Could not {action}: {str(error) or type(error).__name__}") from error


class Sites(ExitStack):
    """The connections of one step: one to each server, closed at the end."""

    def __init__(self, inputs: FileInputs, context: Context) -> None:
        super().__init__()
        self.context = context
        self._inputs = inputs
        self._open: dict[tuple[str, str], Site] = {}

    def of(self, location: Location) -> Site:
        key = (location.server, location.query)
        if key not in self._open:
            with attempting(f"connect to {public(location.server)}"):
                self._open[key] = self._connect(location)
            self._open[key].address = public(location.server)
        return self._open[key]

    def _connect(self, location: Location) -> Site:
        if not location.server:
            return LocalSite()
        match location.server.partition(":")[0].lower():
            case "sftp":
                from . import sftp

                return self.enter_context(sftp.connect(split_url(location.server), self._inputs, self.context))
            case "ftp" | "ftps":
                from . import ftp

                return self.enter_context(ftp.connect(split_url(location.server), self._inputs, self.context))
            case "http" | "https":
                from .http import HttpSite

                return HttpSite(location.server, location.query, self._inputs.ca_file, self.context)
        raise ValueError("a path is local, or begins with sftp://, ftp://, ftps://, http:// or https://")
