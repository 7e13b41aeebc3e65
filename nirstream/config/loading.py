"""Reading the configuration and its models, with every mistake named at once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nirstream.config.schema import Config, ProductConfig
from nirstream.errors import InputError
from nirstream.formats.model_file import load_model
from nirstream.model.model import Model
from nirstream.monitor.product_watch import Product

_MAX_BYTES = 1_000_000


@dataclass(frozen=True, slots=True)
class Setup:
    """A configuration with the model that it names for each line and product."""

    config: Config
    models: Mapping[str, Mapping[str, Model]]


class _Loader(yaml.SafeLoader):
    # Numbers are left for pydantic to read where it wants one. YAML makes 83 of a password 0123.
    yaml_implicit_resolvers = {
        first: [(tag, form) for tag, form in resolvers if tag.endswith(("bool", "null", "merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML lets a repeated key silently replace the first, and with it a whole line."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"the key {key.value} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"  # an analyte may be called NO
        return super().construct_mapping(node, deep)


def load_config(path: Path) -> Config:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: a configuration may have at most {_MAX_BYTES:,} bytes")
    try:
        content = yaml.load(path.read_bytes(), _Loader)
        return Config.model_validate(content, context={"folder": path.absolute().parent})
    except yaml.MarkedYAMLError as error:
        # Not str(error): that quotes the line, which may hold a password.
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = re.sub(r" '[^',]{2,}'", "", error.problem or "")
        raise InputError(f"{path}{where}: {problem}") from None
    except ValidationError as error:
        raise _mistakes(path, [_explain(e) for e in error.errors() if _telling(e)]) from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InputError(f"{path}: not a YAML file in UTF-8") from None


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
        raise _mistakes(path, mistakes)
    return Setup(config, models)


def product_of(model: Model, settings: ProductConfig) -> Product:
    """Raises InputError where the settings name an analyte that the model lacks."""
    analytes = {model.analyte(name).name: limits for name, limits in settings.analytes.items()}
    return Product(model, analytes)


def _mistakes(path: Path, mistakes: list[str]) -> InputError:
    if len(mistakes) == 1:
        return InputError(f"{path}: {mistakes[0]}")
    return InputError("\n  ".join([f"{path} has {len(mistakes)} mistakes:", *mistakes]))


def _telling(error: ErrorDetails) -> bool:
    """That `tls` could also have been false is no second mistake."""
    return error["loc"][-1:] != ("literal[False]",)


def _explain(error: ErrorDetails) -> str:
    key = ".".join(str(step) for step in error["loc"] if step != "Tls" and "[" not in str(step))
    key, colon, _ = key.partition(":")  # in `{password:secret}` all of it is the key
    if colon:
        return f"{key}: a colon needs a space after it"
    message = {
        "extra_forbidden": "unknown key",
        "missing": "required",
        "model_type": "expected keys with values",
        "dict_type": "expected keys with values",
    }.get(error["type"], error["msg"])
    message = message.removeprefix("Value error, ").replace("Input should be", "expected")
    return f"{key}: {message}" if key else message
