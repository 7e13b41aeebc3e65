from types import SimpleNamespace

import pytest

from nirstream.monitor.lab.typing_errors import typing_errors

WATER = SimpleNamespace(low=55, high=65, error=0.5, unit="%")


@pytest.mark.parametrize(
    ("labs", "held"),
    [
        ([6.1, 6.1], [True, True]),
        ([610, 610], [True, True]),
        ([40, 80], [True, True]),
        ([40, 41], [False, False]),
        ([40, 61], [True, False]),
    ],
)
def test_only_two_suspects_that_could_show_one_fault_of_the_model_count(labs, held):
    pairs = [
        SimpleNamespace(lab=lab, prediction=61, residual=lab - 61, confirmed=False) for lab in labs
    ]
    assert typing_errors(pairs, WATER) == held
