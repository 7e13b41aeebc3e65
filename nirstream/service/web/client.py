"""How a command reaches a line: through the running daemon, or else directly.

Whatever needs numba is imported only where it is used, which halves the time of a command.
"""

import http.client
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, urlencode

import msgspec

from nirstream.config.loading import load_config
from nirstream.config.schema import Config
from nirstream.errors import InputError
from nirstream.monitor.commands import Command
from nirstream.service import clock
from nirstream.service.ports import DaemonStatus
from nirstream.store.database import TOKEN_FILE, StateInUseError, writing

if TYPE_CHECKING:
    from nirstream.model.model import Model

_TIMEOUT_S = 30


class NoDaemonError(InputError):
    """Nothing listens, so nothing was sent."""


def carry_out(
    config_path: Path, line: str | None, commands: Sequence[Command], model: "Model | None" = None
) -> list[str]:
    """Returns each command's outcome. `model` is the one that the command names.

    None is sent unless all are well formed.
    """
    config = load_config(config_path)
    line = config.line(line)
    commands, outcomes = list(map(_checked, commands)), list[str]()
    deadline = time.monotonic() + _TIMEOUT_S
    while True:
        try:
            with writing(config.state_dir, briefly=True) as db:
                return outcomes + _directly(db, config_path, line, commands[len(outcomes) :], model)
        except StateInUseError:
            try:
                for command in commands[len(outcomes) :]:
                    outcomes.append(_post(config, line, command, model))
                    deadline = time.monotonic() + _TIMEOUT_S
                return outcomes
            except NoDaemonError:  # it is starting or stopping
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)


def _directly(
    db: sqlite3.Connection,
    config_path: Path,
    line: str,
    commands: Sequence[Command],
    model: "Model | None",
) -> list[str]:
    from nirstream.config.setup import load_setup
    from nirstream.pipeline.pipeline import started_pipeline
    from nirstream.service.outputs.mqtt_topics import encode_results

    pipeline = started_pipeline(db, load_setup(config_path), clock.now(), encode_results)
    done = (pipeline.execute(line, command, clock.now(), model).executed for command in commands)
    outcomes = [executed.outcome for executed in done if executed]
    pipeline.settle(line, clock.now())
    return outcomes


def fetch_status(config: Config) -> DaemonStatus:
    return msgspec.json.decode(_request(config, "GET", "/api/status"), type=DaemonStatus)


def is_running(config: Config) -> bool:
    """Whether a daemon answers, of whatever release."""
    try:
        return bool(_request(config, "GET", "/api/status"))
    except InputError:
        return False


def await_reload(config: Config) -> None:
    """Raises InputError if the daemon refused its latest reload."""
    while (status := fetch_status(config)).reloading:
        time.sleep(0.1)
    if status.reload_error:
        raise InputError(f"the daemon refused the reload: {status.reload_error}")


def _checked(command: Command) -> Command:
    """Holds it to the limits that the daemon's API sets, whichever way it goes."""
    try:
        checked: Command = msgspec.convert(msgspec.to_builtins(command), Command)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(str(error)) from None
    return checked


def _post(config: Config, line: str, command: Command, model: "Model | None") -> str:
    try:
        token = (config.state_dir / TOKEN_FILE).read_text().strip()
    except FileNotFoundError:
        raise NoDaemonError(f"{config.state_dir} has no token. Restart the daemon") from None
    path, body = "commands", msgspec.json.encode(command)
    if model:
        from nirstream.formats.model_file import encode_model

        fields = msgspec.to_builtins(command).items()
        query = {name: "true" if value is True else value for name, value in fields}
        path, body = f"model?{urlencode(query)}", encode_model(model)
    answer = _request(config, "POST", f"/api/lines/{quote(line)}/{path}", body, token)
    return msgspec.json.decode(answer, type=dict[str, str])["outcome"]


def _request(config: Config, method: str, path: str, body: bytes = b"", token: str = "") -> bytes:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(config.http.host, config.http.host)
    where = f"{host}:{config.http.port}"
    try:
        with closing(http.client.HTTPConnection(host, config.http.port, _TIMEOUT_S)) as connection:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            content = response.read()
        if response.status == 200 and response.headers.get_content_type() == "application/json":
            return content
        error = msgspec.json.decode(content, type=dict[str, str])["error"]
    except OSError as problem:
        reason = problem.strerror or problem
        kind = NoDaemonError if isinstance(problem, ConnectionRefusedError) else InputError
        raise kind(f"no daemon answers at {where} ({reason}). Is it running?") from None
    except (http.client.HTTPException, msgspec.DecodeError, KeyError):
        raise InputError(f"what answers at {where} is not nirstream") from None
    raise InputError(error)
