"""Reading the configuration, with every mistake named at once."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nirstream.config.schema import Config
from nirstream.errors import InputError

_MAX_BYTES = 1_000_000

MINIMAL = """\
mqtt: {host: 127.0.0.1, port: 1883}
http: {port: 17800}
state_dir: state
lines:
  belt1:
    model: fat.json
"""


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
    if not path.exists():
        raise InputError(
            f"{path}: No such file. Name the configuration with -c or NIRSTREAM_CONFIG. "
            f"A first one needs no more than this:\n\n{MINIMAL}"
        )
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: a configuration may have at most {_MAX_BYTES:,} bytes")
    try:
        content = yaml.load(path.read_bytes(), _Loader)
        return Config.model_validate(content, context={"folder": path.absolute().parent})
    except yaml.MarkedYAMLError as error:
        # Not str(error): that quotes the line, which may hold a password.
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = re.sub(r" '[^',]{2,}'", "", error.problem or "")
        if "'\\t'" in (error.problem or ""):
            problem = "a tab, which YAML does not allow here. Use spaces"
        raise InputError(f"{path}{where}: {problem}") from None
    except ValidationError as error:
        raise refusal(path, [_explain(e) for e in error.errors() if _telling(e)]) from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InputError(f"{path}: not a YAML file in UTF-8") from None


def refusal(path: Path, mistakes: list[str]) -> InputError:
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
