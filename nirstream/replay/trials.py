"""What to try in a replay: a line as it is, beside other models or other limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nirstream.config.schema import LineConfig
from nirstream.config.setup import load_setup
from nirstream.errors import InputError
from nirstream.model.model import Model
from nirstream.pipeline.activation import check_replacement
from nirstream.pipeline.stored_line import active_models
from nirstream.replay.recording import Trial


@dataclass(frozen=True)
class ReplayedLine:
    """Without a configuration there is no `state_dir`, and the first model is the `active` one."""

    name: str
    config: LineConfig
    files: Mapping[str, Model]
    active: Mapping[str, Model]
    state_dir: Path | None


def bare_line(path: Path, model: Model) -> ReplayedLine:
    config = LineConfig(model=path, quantity=model.quantity)
    return ReplayedLine("", config, {"": model}, {"": model}, None)


def configured_line(config_path: Path, name: str | None) -> ReplayedLine:
    setup = load_setup(config_path)
    config, name = setup.config, setup.config.line(name)
    active = active_models(setup, name)
    return ReplayedLine(name, config.lines[name], setup.models[name], active, config.state_dir)


def plan_trials(
    line: ReplayedLine, product: str, models: Mapping[str, Model], other_path: Path | None
) -> list[Trial]:
    """The other configuration's limits hold for each of the `models`, if there are both."""
    config, changed = line.config, {}
    if other_path:
        other = load_setup(other_path)
        name = other.config.line(line.name)
        config, files = other.config.lines[name], other.models[name]
        if files.keys() != line.files.keys():
            raise InputError(f"{other_path}: the line must have the same products")
        changed = {p: model for p, model in files.items() if model.id != line.files[p].id}
    trials = [
        Trial(name, config, changed | dict.fromkeys(config.sharing(product), model))
        for name, model in models.items()
    ]
    if other_path and not models:
        trials.append(Trial(str(other_path), config, changed))
    for trial in trials:
        for name, model in trial.models.items():
            try:
                check_replacement(model, line.active[name], config)
            except InputError as error:
                raise InputError(f"{trial.name}: {error}") from None
    return [Trial("active", line.config), *trials] if line.state_dir else trials
