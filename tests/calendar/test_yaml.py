import json

import pytest

from schedule_core import DefinitionError, read_yaml
from tests.calendar.support import yaml


@pytest.mark.parametrize(
    "text", ["22:00", "NO", "on", "2027-01-01", "0800", "007", "1_000", ".inf", ".nan", "1e999", "9" * 20]
)
def test_what_stays_text(text: str) -> None:
    assert yaml(f"a: {text}") == {"a": text}


def test_core_scalars_and_keys_as_written() -> None:
    assert yaml("1.10: [1, -2.5, 0x10, True, ~, '1', '']\nnull:\n") == {
        "1.10": [1, -2.5, 16, True, None, "1", ""],
        "null": None,
    }


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "\ufeff"])
def test_an_empty_file_is_an_empty_mapping(text: str) -> None:
    assert yaml(text) == {}


def test_json() -> None:
    value = {"a": ["\U0001f514", "\\ud83d\\udd14", 1e-7, None], "b/c": {}}
    assert yaml(json.dumps(value, indent="\t")) == yaml(json.dumps(value, separators=(",", ":"))) == value


def test_anchors_merges_and_lines_in_a_windows_file() -> None:
    lines = ["\ufeffa: &a {x: 1, y: [1]}", "b: &b {x: 2, z: 2}", "c:", "  <<: [*a, *b]", "  z:", "    - 3", "    - 4"]
    document = read_yaml("\r\n".join(lines), "f")
    assert document.value["c"] == {"x": 1, "y": [1], "z": [3, 4]}
    assert document.value["c"]["y"] is not document.value["a"]["y"]
    assert [document.line_of(path) for path in (("c", "z", 1), ("c", "x"), ("c", "missing", 0), ())] == [7, 1, 3, 1]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a: 1\nb: 2\na: 3", 3, "Duplicate key 'a'"),
        ("a:\n\tb: 1", 2, "Indent with spaces"),
        ("a: 1\nb: !!python/name:x ''", 2, "Tags"),
        ("a: 1\ncron: */5 * * * *", 2, "Quote a value that starts with *"),
        ("cron: @daily", 1, "Quote a value that starts with * or @"),
        ("with: {a: ${{ x }}}", 1, "Quote a value that holds an expression"),
        ("run: [echo, ${{ x }}]", 1, "Quote a value that holds an expression"),
        ("a: {{ x }}", 1, "A key must be plain text"),
        ("a: Note: this", 1, "colon and a space"),
        ("a: &a [*a]", 1, "No anchor &a"),
        ("a: &x 1\nb: &x 2", 2, "defined twice"),
        ("a:\u00a01\nb: 2", 1, "non-breaking space"),
        ("a: {<<: 1}", 1, "<< takes a mapping"),
        ("a: 1\n---\nb: 2", 2, "one YAML document"),
        ("é: é\nb: \x00", 2, "control character"),
        ("a: " + "[" * 100 + "]" * 100, 1, "nested more than"),
        (f"a: &a {'x' * 100_000}\nb: &b [{'*a,' * 50}]\nc: [{'*b,' * 50}]", 3, "Aliases expand to too much"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(text: str, line: int, message: str) -> None:
    with pytest.raises(DefinitionError) as caught:
        read_yaml(text, "f.yaml")
    assert str(caught.value).startswith(f"f.yaml:{line}: ")
    assert message in str(caught.value)


def test_an_oversize_file_is_refused() -> None:
    with pytest.raises(DefinitionError, match="64 MiB"):
        yaml(" " * (64 * 2**20 + 1))
