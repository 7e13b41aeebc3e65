"""What the servers for control systems cost the daemon, beside the same daemon without them.

    python -m benchmarks.plc [memory | floods]

A flood is eight connections in another process, each asking again as soon as it can.
"""

import asyncio
import logging
import sys
import time
from contextlib import ExitStack, contextmanager
from multiprocessing import Process, Value

import numpy as np
from asyncua import Client

from benchmarks.daemon import Bench
from harness.plc import modbus_request
from harness.programs import free_port, wait_until
from nirstream.service.plc.tags import ANALYTE_TAGS

_CONNECTIONS = 8
_LONGEST_FLOOD_S = 120


def servers(*names):
    return {name: {"port": free_port()} for name in names}


async def ask_modbus(port, answered):
    """A hundred requests at a time, for all that one request may read."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while True:
        writer.write(modbus_request(1, 3, 0, 125) * 100)
        for _ in range(100):
            await reader.readexactly(259)
            answered.value += 1


async def ask_opcua(port, answered, nodes):
    async with Client(f"opc.tcp://127.0.0.1:{port}", 60, watchdog_intervall=60) as client:
        wanted = [client.get_node("ns=2;s=line0/a0/value")] * nodes
        while True:
            await client.read_attributes(wanted)
            answered.value += 1


async def subscribe_opcua(port, answered):
    """Four times to each of the analyte's tags, which makes the 32 that a node may have."""

    class Handler:
        def datachange_notification(self, *_):
            answered.value += 1

    async with Client(f"opc.tcp://127.0.0.1:{port}", 60) as client:
        nodes = [client.get_node(f"ns=2;s=line0/a0/{tag.name}") for tag in ANALYTE_TAGS]
        await (await client.create_subscription(0, Handler())).subscribe_data_change(nodes * 4)
        await asyncio.Future()


def flood(ask, *arguments):
    async def ask_all():
        async with asyncio.timeout(_LONGEST_FLOOD_S):
            await asyncio.gather(*(ask(*arguments) for _ in range(_CONNECTIONS)))

    logging.disable(logging.WARNING)
    asyncio.run(ask_all())


@contextmanager
def flooding(ask, port, *more):
    """Yields the count of answers."""
    answered = Value("q", 0)
    process = Process(target=flood, args=(ask, port, answered, *more))
    process.start()
    try:
        wait_until(lambda: answered.value > _CONNECTIONS)
        yield answered
    finally:
        process.kill()
        process.join()


def memory():
    print("\n| Servers | Memory with 1 line, MB | With 50 lines |\n|---|---|---|")
    for names in ((), ("modbus",), ("opcua",), ("modbus", "opcua")):
        sizes = []
        for lines in (1, 50):
            with ExitStack() as stack:
                bench = Bench(stack, "json", lines=lines, **servers(*names))
                bench.round_trips_ms(100)
                sizes.append(f"{bench.process.memory_info().rss / 1e6:.0f}")
        print(f"| {' and '.join(names) or 'none'} | {' | '.join(sizes)} |", flush=True)


def floods():
    def row(name, bench, answered=None):
        bench.throughput(500)
        before, started = answered.value if answered else 0, time.perf_counter()
        trips = bench.round_trips_ms(500)
        answers = (answered.value - before) / (time.perf_counter() - started) if answered else 0
        rate = np.median([bench.throughput(4000)[0] for _ in range(3)])
        middle, high = np.percentile(trips, [50, 99])
        print(f"| {name} | {answers:,.0f} | {middle:.1f} | {high:.1f} | {rate:,.0f} |", flush=True)

    print("\n| Clients | Answers a second | Median round trip, ms | 99th | Spectra a second |")
    print("|---|---|---|---|---|")
    with ExitStack() as stack:
        row("No servers", Bench(stack, "json"))
    with ExitStack() as stack:
        config = servers("modbus", "opcua")
        bench = Bench(stack, "json", **config)
        row("Both servers, no client", bench)
        with flooding(ask_modbus, config["modbus"]["port"]) as answered:
            row("Modbus flood", bench, answered)
        for nodes in (10, 500):
            with flooding(ask_opcua, config["opcua"]["port"], nodes) as answered:
                row(f"OPC UA flood, {nodes} nodes a read", bench, answered)
        with flooding(subscribe_opcua, config["opcua"]["port"]) as answered:
            row("OPC UA, 256 monitored items", bench, answered)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, floods)}
    for name in sys.argv[1:] or parts:
        parts[name]()
