"""Writes the two dashboards: `python -m deploy.grafana.generate`."""

import json
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.line import line
from deploy.grafana.plant import plant

FOLDER = Path(__file__).parent / "dashboards"


# That of the Grafana in compose.yaml, which is older than the SDK's.
_SCHEMA_VERSION = 41


def _tidy(content: dict[str, Any]) -> dict[str, Any]:
    """The SDK gives every variable an interval's keys and every table a footer, hides every link in
    a menu, and splits timelines into pages."""
    unwanted = ("auto", "auto_min", "auto_count", "footer", "perPage")
    return {k: v for k, v in content.items() if k not in unwanted and v != "inControlsMenu"}


def render() -> dict[Path, str]:
    texts = {}
    for build in (plant, line):
        content = json.loads(JSONEncoder().encode(build().build()), object_hook=_tidy)
        content["schemaVersion"] = _SCHEMA_VERSION
        texts[FOLDER / f"{build.__name__}.json"] = json.dumps(content, indent=2) + "\n"
    return texts


if __name__ == "__main__":
    for path, text in render().items():
        path.write_text(text)
