"""The demo: a real fit and the real daemon, with a simulated conveyor and lab."""

import asyncio
import logging
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path

import numpy as np
from amqtt.broker import Broker as EmbeddedBroker

from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import CalibrationSet, FitOptions
from nirstream.config.loading import load_config
from nirstream.config.schema import Config
from nirstream.config.setup import load_setup
from nirstream.errors import InputError
from nirstream.formats.model_file import save_model
from nirstream.formats.table import Table, read_table
from nirstream.model.model import Model
from nirstream.monitor.status import LineStatus
from nirstream.pipeline.stored_line import plan_addresses
from nirstream.service.mqtt.broker import Broker
from nirstream.service.plc.tag_map import tag_rows
from nirstream.service.web.client import fetch_status
from nirstream.simulator.conveyor import Conveyor, Fault, play
from nirstream.simulator.example import TECATOR
from nirstream.store.database import TOKEN_FILE

_LINE = "belt1"
_STORY_S = 90
_ROW_EVERY_S = 3

# From this second of the story on: the size of the film on the window, and what to tell.
_STORY = {
    0: (0.0, "The line is healthy. The simulated lab reports on one sample a second."),
    12: (
        0.2,
        "Simulated: a thin film settles on the window. Watch for a warning from the spectra.",
    ),
    30: (1.5, "Simulated: the film thickens. Watch the RMSE rise as the lab confirms it."),
    51: (0.0, "Simulated: the window is cleaned. The alarms clear as good lab values come in."),
}


def fit_tecator() -> tuple[Model, Table]:
    """A fat model from the train rows, and the test rows."""
    table = read_table(str(TECATOR))
    train, test = (table.take(table.matches("split", [split])) for split in ("train", "test"))
    references = {"fat": train.numbers("fat")}
    data = CalibrationSet(
        tuple(train.ids), train.axis, train.spectra, references, axis_unit="nm", units={"fat": "%"}
    )
    return calibrate(data, FitOptions(compare=False)).model, test


def story_conveyor(test: Table) -> Conveyor:
    """The fat content rises and falls slowly, as on a real line."""
    by_fat = np.argsort(test.numbers("fat"))
    order = np.roll([*by_fat[::2], *by_fat[1::2][::-1]], -5)

    def film(second: float) -> float:
        return _STORY[max(start for start in _STORY if start <= second % _STORY_S)][0]

    return Conveyor(
        spectra=test.spectra[order],
        references={"fat": test.numbers("fat")[order]},
        scans_per_s=4,
        scans_per_sample=4,
        lab_delay_s=1,
        faults=[Fault("narrow-band", film)],
    )


async def run_demo(
    folder: Path,
    model: Model,
    test: Table,
    port: int | None,
    duration_s: float,
    tell: Callable[[str], None],
    show: Callable[[int, LineStatus], None],
) -> None:
    """Keeps its files in `folder`, and repeats the story until the time is up."""
    save_model(model, folder / "fat.json")
    config_path = folder / "nirstream.yaml"
    config_path.write_text(
        f"mqtt: {{host: 127.0.0.1, port: {_free_port()}, protocol: 3.1.1}}\n"
        f"http: {{port: {port or _free_port()}}}\n"
        f"modbus: {{port: {_free_port()}}}\n"
        f"opcua: {{port: {_free_port()}}}\n"
        f"lines:\n  {_LINE}:\n    model: fat.json\n"
    )
    config = load_config(config_path)
    async with _broker(config), _daemon(config_path, config):
        token = (config.state_dir / TOKEN_FILE).read_text().strip()
        tell(f"The operator's page: http://127.0.0.1:{config.http.port}/#token={token}")
        tell(_for_control_systems(config_path))
        topics = {kind: config.lines[_LINE].topic(_LINE, kind) for kind in ("spectrum", "lab")}
        jobs = [
            asyncio.create_task(play(story_conveyor(test), Broker(config.mqtt), topics)),
            asyncio.create_task(_narrate(config, tell, show)),
        ]
        try:
            done, _ = await asyncio.wait(jobs, timeout=duration_s, return_when="FIRST_EXCEPTION")
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.wait(jobs)
        for job in done:
            job.result()


def _for_control_systems(config_path: Path) -> str:
    setup = load_setup(config_path)
    modbus, opcua, plan = setup.config.modbus, setup.config.opcua, plan_addresses(setup)
    assert modbus
    assert opcua
    fat = next(row for row in tag_rows(plan.addresses, plan.in_use) if row.tag == "value")
    return (
        f"Fat on Modbus:  mbpoll -p {modbus.port} -a {fat.modbus_unit} -0 -r {fat.modbus_address} "
        "-t 4:float -B 127.0.0.1\n"
        f"Fat on OPC UA:  {fat.opcua_node} at opc.tcp://127.0.0.1:{opcua.port}\n"
        f"All their tags: nirstream tags -c {config_path}"
    )


async def _narrate(
    config: Config, tell: Callable[[str], None], show: Callable[[int, LineStatus], None]
) -> None:
    loop = asyncio.get_running_loop()
    started = loop.time()
    for second in count(0, _ROW_EVERY_S):
        await asyncio.sleep(started + second - loop.time())
        if second:
            show(second, (await asyncio.to_thread(fetch_status, config)).lines[0])
        if second % _STORY_S in _STORY:
            tell(_STORY[second % _STORY_S][1])


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@asynccontextmanager
async def _broker(config: Config) -> AsyncIterator[None]:
    for library in ("amqtt", "transitions"):  # they warn of every client that leaves
        logging.getLogger(library).setLevel(logging.CRITICAL)
    broker = EmbeddedBroker(
        {
            "listeners": {"default": {"type": "tcp", "bind": "{}:{}".format(*config.mqtt.address)}},
            "plugins": {
                "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
            },
        }
    )
    await broker.start()
    try:
        yield
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(broker.shutdown(), 3)


@asynccontextmanager
async def _daemon(config_path: Path, config: Config) -> AsyncIterator[None]:
    command = sys.executable, "-m", "nirstream", "run", "-c", str(config_path)
    process = await asyncio.create_subprocess_exec(*command)
    try:
        while not await asyncio.to_thread(_is_ready, config):
            if process.returncode is not None:
                raise InputError("the daemon did not start")
            await asyncio.sleep(0.1)
        yield
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


def _is_ready(config: Config) -> bool:
    try:
        return fetch_status(config).ready
    except InputError:
        return False
