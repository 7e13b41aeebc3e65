"""Rendering a report: one HTML file that needs no network, script or font."""

from datetime import UTC, datetime
from functools import cache

import jinja2

from nirstream import __version__
from nirstream.reports.description import fixed, number
from nirstream.reports.validation import check_table


def render(template: str, **values: object) -> str:
    """Templates extend `base.html` and use `parts.html`. Every value is escaped."""
    made = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    return _environment().get_template(template).render(version=__version__, made=made, **values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nirstream.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, fixed=fixed, check_table=check_table)
    return environment
