"""A configuration together with its models."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nirstream.config.loading import load_config, refusal
from nirstream.config.schema import Config, ProductConfig
from nirstream.errors import InputError
from nirstream.formats.model_file import load_model
from nirstream.model.model import Model
from nirstream.monitor.product_watch import Product


@dataclass(frozen=True, slots=True)
class Setup:
    """A configuration with the model that it names for each line and product."""

    config: Config
    models: Mapping[str, Mapping[str, Model]]


def load_setup(path: Path) -> Setup:
    config = load_config(path)
    loaded: dict[Path, Model] = {}
    models: dict[str, dict[str, Model]] = {}
    mistakes = []
    for name, line in config.lines.items():
        for product, settings in line.all_products.items():
            key = f"lines.{name}" + f".products.{product}" * bool(product)
            try:
                if settings.model not in loaded:
                    loaded[settings.model] = load_model(settings.model)
                models.setdefault(name, {})[product] = loaded[settings.model]
                product_of(loaded[settings.model], settings)
            except InputError as error:
                part = "analytes" if settings.model in loaded else "model"
                mistakes.append(f"{key}.{part}: {error}")
            except OSError as error:
                mistakes.append(f"{key}.model: {settings.model}: {error.strerror}")
    if mistakes:
        raise refusal(path, mistakes)
    return Setup(config, models)


def product_of(model: Model, settings: ProductConfig) -> Product:
    """Raises InputError where the settings name an analyte that the model lacks."""
    analytes = {model.analyte(name).name: limits for name, limits in settings.analytes.items()}
    return Product(model, analytes)
