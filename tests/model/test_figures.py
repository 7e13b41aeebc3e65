from math import nan

import pytest

from nirstream.model.figures import figure, padded_figure


@pytest.mark.parametrize(
    ("value", "plain", "padded"),
    [
        (42720.4, "42720", "42720"),
        (100.0, "100", "100"),
        (-1.5, "-1.5", "-1.50"),
        (0.00002, "0.00002", "0.0000200"),
        (-4.4e-16, "0", "0"),
        (1e30, "1e+30", "1e+30"),
        (nan, "-", "-"),
    ],
)
def test_a_number_is_written_out_unless_it_is_absurd(value, plain, padded):
    assert (figure(value), padded_figure(value)) == (plain, padded)
