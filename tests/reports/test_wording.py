from zoneinfo import ZoneInfo

import pytest

from nirstream.reports.wording import reworded, share


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("The lab's fat of 2027-07-01 23:30 UTC.", "The lab's fat of 2027-07-02 01:30 CEST."),
        ("since 2027-01-02 08:00:05 UTC", "since 2027-01-02 09:00:05 CET"),
        ("was 4.272e+04 (bias -1e-05).", "was 42720 (bias -0.00001)."),
        ("sample '1e+04' or '2027-01-02 08:00 UTC'", None),
        ("model 12e+05ab of 2027-13-45 08:00 UTC", None),
    ],
)
def test_stored_times_and_powers_are_reworded_and_names_are_not(stored, shown):
    assert reworded(stored, ZoneInfo("Europe/Berlin")) == (shown or stored)


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [share(part, 100_000) for part in (0, 1, 25_000, 99_999, 100_000)]
    assert shares == ["0%", "<0.1%", "25.0%", ">99.9%", "100%"]
