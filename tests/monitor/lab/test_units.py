import pytest

from nirstream.errors import InputError
from nirstream.monitor.lab.units import convert_unit


@pytest.mark.parametrize(
    ("stated", "wanted", "value"),
    [
        ("g/kg", "%", 11.5),
        ("mg/kg", "g/kg", 0.115),
        ("MG_PER_KG", "ppm", 115),
        ("µg g⁻¹", "ppm", 115),
        ("wt%", "% (m/m)", 115),
        ("Gew.-%", "g/100 g", 115),
        ("% as is", "PCT", 115),
        ("g/kg TS", "% dry basis", 11.5),
        ("% i. Tr.", "% DM", 115),
        ("% vol", "% v/v", 115),
        ("g/cm³", "kg/m3", 115_000),
        ("kg m-3", "g/L", 115),
        ("hPa", "kPa", 11.5),
        ("cSt", "mm²/s", 115),
        ("DEG_C", "℃", 115),
        ("mgKOH/g", "mg KOH/g", 115),
        ("", "%", 115),
        ("-", "%", 115),
        ("%", "", 115),
    ],
)
def test_converts_exactly_where_it_is_certain(stated, wanted, value):
    assert convert_unit(115.0, stated, wanted) == value


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("% DM", "%"),
        ("% v/v", "%"),
        ("% w/v", "% w/w"),
        ("mol%", "%"),
        ("mg/l", "ppm"),
        ("g/l", "g/kg"),
        ("% of fat", "%"),
        ("°F", "°C"),
        ("cP", "cSt"),
        ("mg KOH/g", "mg/g"),
    ],
)
def test_refuses_what_takes_another_measurement_or_a_guess(one, other):
    for stated, wanted in ((one, other), (other, one)):
        with pytest.raises(InputError, match="is another unit"):
            convert_unit(1, stated, wanted)
