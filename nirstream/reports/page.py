"""Rendering a report: one HTML file that needs no network, script or font."""

import time
from datetime import UTC, tzinfo
from functools import cache

import jinja2

from nirstream import __version__
from nirstream.model.figures import padded_figure
from nirstream.reports.description import fixed
from nirstream.reports.validation import check_table
from nirstream.reports.wording import reworded, when


def render(template: str, zone: tzinfo = UTC, **values: object) -> str:
    """Templates extend `base.html` and use `parts.html`. Every value is escaped."""
    made = when(time.time(), zone)
    return _environment().get_template(template).render(version=__version__, made=made, **values)


def _css_string(text: str) -> str:
    """Whatever the text is, it cannot end the string or the style sheet."""
    escaped = "".join(c if c.isalnum() else f"\\{ord(c):x} " for c in text)
    return f'"{escaped}"'


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nirstream.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=padded_figure,
        fixed=fixed,
        check_table=check_table,
        reworded=reworded,
        css_string=_css_string,
    )
    return environment
