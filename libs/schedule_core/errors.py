"""How a mistake in a definition is reported."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches

KeyPath = tuple[str | int, ...]

_MOST_COMPARED = 100


@dataclass
class Problem:
    path: KeyPath
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        line = self.line and (str(self.line) if self.file else f"line {self.line}")
        place = ":".join(filter(None, (self.file, line or None)))
        return ": ".join(filter(None, (place, ".".join(map(str, self.path)), self.message)))


class DefinitionError(ValueError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def refusal(message: str, *path: str | int) -> DefinitionError:
    return DefinitionError([Problem(path, message)])


def problems_under(error: ValueError, *path: str | int) -> list[Problem]:
    """The problems of an error that was raised about the value at `path`."""
    if isinstance(error, DefinitionError):
        return [replace(problem, path=path + problem.path) for problem in error.problems]
    return [Problem(path, str(error))]


@contextmanager
def reported_under(*path: str | int) -> Iterator[None]:
    """Turns a ValueError about the value at `path` into a DefinitionError."""
    try:
        yield
    except ValueError as error:
        raise DefinitionError(problems_under(error, *path)) from None


def did_you_mean(name: object, names: Iterable[str]) -> str:
    """A sentence to append to a message, or '' when no name is near."""
    wanted = str(name).casefold()[:200]
    spellings = {known.casefold(): known for known in names}
    candidates = list(spellings)
    if len(candidates) > 2 * _MOST_COMPARED:
        # A slip leaves the beginning or the end intact, so the right name sorts close by from one side.
        backwards = _neighbours(wanted[::-1], [known[::-1] for known in candidates])
        candidates = _neighbours(wanted, candidates) + [known[::-1] for known in backwards]
    nearest = get_close_matches(wanted, candidates, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def _neighbours(name: str, names: list[str]) -> list[str]:
    names = sorted(names)
    first = max(0, bisect(names, name) - _MOST_COMPARED // 2)
    return names[first : first + _MOST_COMPARED]
