"""A configuration together with its models."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nirstream.config.loading import load_config, refusal
from nirstream.config.schema import Config, LineConfig
from nirstream.errors import InputError
from nirstream.formats.model_file import load_model
from nirstream.model.blank import NO_MODEL
from nirstream.model.model import Model
from nirstream.model.provenance import KeptData


@dataclass(frozen=True, slots=True)
class Setup:
    """A configuration with the model that it names for each line and product.

    A product that is being collected has `NO_MODEL`.
    The calibration `data` of their files are apart, by model id, to be let go once they are stored.
    """

    config: Config
    models: Mapping[str, Mapping[str, Model]]
    data: dict[str, KeptData] = field(default_factory=dict)


def load_setup(path: Path) -> Setup:
    config = load_config(path)
    loaded: dict[Path | None, Model] = {None: NO_MODEL}
    models: dict[str, dict[str, Model]] = {}
    data: dict[str, KeptData] = {}
    mistakes = []
    for name, line in config.lines.items():
        for product, settings in line.all_products.items():
            key = f"lines.{name}.products.{product}" if product else f"lines.{name}"
            owner = f"lines.{name}" if product in line.recipes else key
            try:
                if settings.model and settings.model not in loaded:
                    file = load_model(settings.model)
                    loaded[settings.model] = file.with_data(None)
                    if file.provenance.kept:
                        data[file.id] = file.provenance.kept
                models.setdefault(name, {})[product] = loaded[settings.model]
                for analyte in settings.analytes:
                    _check_named(analyte, loaded[settings.model], line)
            except InputError as error:
                part = f"{key}.analytes" if settings.model in loaded else f"{owner}.model"
                mistakes.append(f"{part}: {error}")
            except OSError as error:
                mistakes.append(f"{owner}.model: {settings.model}: {error.strerror}")
    if mistakes:
        raise refusal(path, list(dict.fromkeys(mistakes)))
    return Setup(config, models, data)


def _check_named(analyte: str, model: Model, line: LineConfig) -> None:
    if analyte.casefold() in (name.casefold() for name, _ in line.collected):
        return
    if model is NO_MODEL:
        raise InputError(f"the line does not collect {analyte!r}, only {', '.join(line.collect)}")
    model.analyte(analyte)
