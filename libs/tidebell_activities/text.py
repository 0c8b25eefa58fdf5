"""Text that remembers which of it the author wrote, so that the rest is never read as syntax."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, ValidatorFunctionWrapHandler, WrapValidator


class Part(NamedTuple):
    kind: Literal["literal", "value", "secret"]
    text: str


class Spliced(str):
    """A string that held `${{ }}`. The text of a secret part is the secret's name."""

    parts: tuple[Part, ...]
    _secret_form = "${{{{ secrets.{} }}}}"

    def __new__(cls, parts: Sequence[Part]) -> Self:
        shown = [cls._secret_form.format(text) if kind == "secret" else text for kind, text in parts]
        spliced = super().__new__(cls, "".join(shown))
        spliced.parts = tuple(parts)
        return spliced

    def __getnewargs__(self) -> tuple[Any]:
        return (self.parts,)


class Revealed(Spliced):
    """What an activity receives: the text of a secret part is now the secret's value."""

    _secret_form = "{}"


def parts_of(text: str) -> Sequence[Part]:
    return text.parts if isinstance(text, Spliced) else (Part("literal", text),)


def map_spliced(value: Any, change: Callable[[Spliced], str]) -> Any:
    """Copy `value`, with `change` applied to every spliced string in it."""
    if isinstance(value, str):
        return change(value) if isinstance(value, Spliced) else value
    if isinstance(value, dict):
        return {key: it if type(it) is str else map_spliced(it, change) for key, it in value.items()}
    if isinstance(value, list):
        return [map_spliced(element, change) for element in value]
    return value


def one_line(text: str) -> str:
    return " ".join(text.splitlines())


def _keep_parts(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return value if isinstance(value, Spliced) else validate(value)


def _refuse_spliced(value: Any) -> Any:
    if isinstance(value, Spliced):
        raise ValueError("must be written out, and cannot come from an expression")
    return value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _as_word(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, date) else value


# Field types. A field of plain `str` drops the parts.
Text = Annotated[str, WrapValidator(_keep_parts)]
Texts = Annotated[list[Text], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Numbers = Annotated[list[int], BeforeValidator(_as_list, json_schema_input_type=int | list[int])]
Word = Annotated[str, BeforeValidator(_as_word, json_schema_input_type=str | float | bool)]
Data = Annotated[Any, AfterValidator(lambda value: map_spliced(value, str))]
WRITTEN_OUT = BeforeValidator(_refuse_spliced)
