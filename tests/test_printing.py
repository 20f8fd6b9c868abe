"""Estimates and tables, as a user sees them."""

import numpy as np
import pytest

from phaserust import Estimate
from phaserust._base.tables import text_table


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (2.26919, 0.00123, "2.2692 ± 0.0012"),
        (12345.0, 678.0, "12,340 ± 680"),
        (-1.7456e-21, 1.2e-23, "-1.746e-21 ± 0.012e-21"),
        (1.7456e30, 1.2e28, "1.746e+30 ± 0.012e+30"),
        (0.0, 3e-21, "0.0e-21 ± 3.0e-21"),
        (2.0, 1e-17, "2 ± 1.0e-17"),
        (2e-21, np.nan, "2e-21"),
    ],
)
def test_an_estimate_prints_in_any_units(value, error, text):
    assert str(Estimate(value, error)) == f"{Estimate(value, error)}" == text


def test_formats():
    assert f"{Estimate(1.0, 0.25):.1e}" == "1.0e+00 ± 2.5e-01"
    assert f"{Estimate(1.0, 0.25):>13}" == "  1.00 ± 0.25"
    assert f"{Estimate(1.0, 0.25):*<+14.2f}" == "+1.00 ± 0.25**"
    assert f"{Estimate(np.array([1.0, 2.0]), np.ones(2)):.0f}" == "[1 ± 1, 2 ± 1]"


def test_indexing_and_arithmetic():
    pair, one = Estimate(np.array([1.0, 2.0]), np.array([3.0, 0.0])), Estimate(0.0, 4.0)
    assert one and len(pair) == 2
    assert list(pair - one) == list(one + pair) == [Estimate(1.0, 5.0), Estimate(2.0, 4.0)]
    assert (np.ones(2) - pair)[1] == -(pair[1] - 1) == Estimate(-1.0, 0.0)
    assert np.array([one, one], float).tolist() == [0, 0]
    with pytest.raises(TypeError, match="one number"):
        len(one)


def test_a_table_keeps_its_text(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    long = "word " * 100 + "end"
    lines = text_table(["[bold]a", "b"], [[":smile:", long], ["[/]", "1"]]).splitlines()
    assert lines == ["[bold]a  b", f":smile:  {long}", "[/]      1"]
