"""A custom attribute takes its type where that loses nothing."""

import pytest

from tidebell_catalog.expressions import ExpressionError
from tidebell_catalog.triggers import typed


@pytest.mark.parametrize(
    ("value", "integer"), [("12", 12), (12.0, 12), (2**53 + 1, 2**53 + 1), ("9007199254740993", 2**53 + 1)]
)
def test_an_integer_keeps_every_digit(value, integer):
    converted = typed(value, "integer")
    assert (converted, type(converted)) == (integer, int)


@pytest.mark.parametrize("value", [1.5, "1.5", True, 2**63])
def test_what_is_no_integer_is_refused(value):
    with pytest.raises(ExpressionError, match="is not of type integer"):
        typed(value, "integer")


def test_a_number_too_exact_for_a_float_keeps_every_digit():
    assert (typed(2**53 + 1, "number"), typed(2, "number")) == (2**53 + 1, 2.0)
