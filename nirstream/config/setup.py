"""A configuration together with its models."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nirstream.config.loading import load_config, refusal
from nirstream.config.schema import Config
from nirstream.errors import InputError
from nirstream.formats.model_file import load_model
from nirstream.model.model import Model
from nirstream.model.provenance import KeptData


@dataclass(frozen=True, slots=True)
class Setup:
    """A configuration with the model that it names for each line and product.

    The calibration `data` of their files are apart, by model id, to be let go once they are stored.
    """

    config: Config
    models: Mapping[str, Mapping[str, Model]]
    data: dict[str, KeptData] = field(default_factory=dict)


def load_setup(path: Path) -> Setup:
    config = load_config(path)
    loaded: dict[Path, Model] = {}
    models: dict[str, dict[str, Model]] = {}
    data: dict[str, KeptData] = {}
    mistakes = []
    for name, line in config.lines.items():
        for product, settings in line.all_products.items():
            key = f"lines.{name}.products.{product}" if product else f"lines.{name}"
            owner = f"lines.{name}" if product in line.recipes else key
            try:
                if settings.model not in loaded:
                    file = load_model(settings.model)
                    loaded[settings.model] = file.with_data(None)
                    if file.provenance.kept:
                        data[file.id] = file.provenance.kept
                models.setdefault(name, {})[product] = loaded[settings.model]
                for analyte in settings.analytes:
                    loaded[settings.model].analyte(analyte)
            except InputError as error:
                part = f"{key}.analytes" if settings.model in loaded else f"{owner}.model"
                mistakes.append(f"{part}: {error}")
            except OSError as error:
                mistakes.append(f"{owner}.model: {settings.model}: {error.strerror}")
    if mistakes:
        raise refusal(path, list(dict.fromkeys(mistakes)))
    return Setup(config, models, data)
