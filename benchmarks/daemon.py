"""The daemon, with default settings, beside the plain script, through real Mosquitto.

    python -m benchmarks.daemon [headline | forms | latency | sizes | idle]

Throughput: the consumer is stopped while the broker queues the spectra, and then timed from its
release to the last result. So the sender takes none of the two cores. Each figure is the median
of three rounds, taken in turns.
"""

import json
import signal
import socket
import struct
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import psutil
from asyncua.sync import Client as OpcUaClient

from harness import synthetic
from harness.plc import modbus_request
from harness.programs import Daemon, Mosquitto, Program, free_port
from nirstream import save_model
from nirstream.formats.times import format_time
from nirstream.service.plc.tags import LINE_TAGS


class Form(NamedTuple):
    """A line's settings, the scans in each message, and the servers beside it."""

    line: dict = {}
    scans: int = 1
    servers: tuple = ()


FORMS = {
    "json": Form(),
    "float32": Form({"format": "float32", "header": True}),
    "text": Form({"format": "text"}),
    "32 scans a message": Form(scans=32),
    "counts": Form({"quantity": "counts"}),
    "resampled": Form({"resample": True}),
    "averages of 4": Form({"average": 4}),
    "with Modbus": Form(servers=("modbus",)),
    "with OPC UA": Form(servers=("opcua",)),
}
_DARK, _WHITE = 1000, 41_000


class Wire:
    """Just enough MQTT 3.1.1 to send and count messages for next to no CPU."""

    def __init__(self, port, name, topic=None):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=120)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._buffer = b""
        self._send(0x10, self._text("MQTT") + b"\x04\x02\0\0" + self._text(name))
        self.read(1)
        if topic:
            self._send(0x82, b"\0\1" + self._text(topic) + b"\0")
            self.read(1)

    def publish(self, topic, payload):
        """At QoS 1. Its acknowledgement is one packet to `read`."""
        self._send(0x32, self._text(topic) + b"\0\1" + payload)

    def read(self, packets):
        """Waits for this many packets, and returns the last."""
        while True:
            data, start = self._buffer, 0
            while packets and len(data) - start >= 2:
                size, head = data[start + 1] & 127, 2
                while start + head <= len(data) and data[start + head - 1] > 127:
                    more = int.from_bytes(data[start + head : start + head + 1]) & 127
                    size, head = size + (more << 7 * (head - 1)), head + 1
                if start + head + size > len(data):
                    break
                last, start, packets = start, start + head + size, packets - 1
            self._buffer = data[start:]
            if not packets:
                return data[last:start]
            received = self.socket.recv(1 << 20)
            assert received, "the broker closed the connection"
            self._buffer += received

    def _send(self, kind, body):
        size, head = len(body), bytearray([kind])
        while size > 127:
            size, low = divmod(size, 128)
            head.append(low | 128)
        self.socket.sendall(bytes([*head, size]) + body)

    @staticmethod
    def _text(text):
        return struct.pack("!H", len(text)) + text.encode()


class Script(Program):
    def ready(self):
        return "ready" in self.log


class Bench:
    """One consumer on its own broker. `kind` is script, script+commit, or one of FORMS."""

    def __init__(self, stack, kind, channels=1426, analytes=1, lines=1, **config):
        folder = Path(stack.enter_context(TemporaryDirectory()))
        broker = stack.enter_context(Mosquitto(folder, "persistence false"))
        self.kind, self.lines, self.sent = kind, lines, 0
        form = self.form = FORMS.get(kind, Form())
        if kind.startswith("script"):
            command = [
                sys.executable,
                "-m",
                "benchmarks.plain_script",
                broker.port,
                channels,
                analytes,
            ]
            consumer = Script(command + [folder / "db"] * ("commit" in kind), folder / "log")
        else:
            save_model(model := synthetic.model(channels, analytes), folder / "model.json")
            line = {"model": "model.json"} | form.line
            if kind == "resampled":
                line["axis"] = np.linspace(
                    model.axis[0] - 0.4, model.axis[-1] + 0.3, channels
                ).tolist()
            config |= {name: {"port": free_port()} for name in form.servers}
            named = {f"line{n}": line for n in range(lines)}
            consumer = Daemon(folder, broker.port, named, **config)
        self.consumer = stack.enter_context(consumer)
        self.process = psutil.Process(consumer.process.pid)
        self.sender = Wire(broker.port, "sender")
        self.reader = Wire(broker.port, "reader", "nirstream/+/result")
        stack.callback(self.sender.socket.close)
        stack.callback(self.reader.socket.close)
        rows = synthetic.spectra(128, channels).round(6)
        if kind == "counts":
            rows = (_DARK + (_WHITE - _DARK) * 10**-rows).astype(int)
            references = {"dark": [_DARK] * channels, "white": [_WHITE] * channels}
            self.sender.publish("nirstream/line0/spectrum", json.dumps(references).encode())
            self.sender.read(1)
        if form.scans > 1:
            rows = rows.reshape(-1, form.scans, channels)
        self.bodies = [
            row.astype("<f4").tobytes() if kind == "float32" else json.dumps(row.tolist()).encode()
            for row in rows
        ]

    def message(self):
        seq, line = divmod(self.sent, self.lines)
        body, self.sent = self.bodies[seq % len(self.bodies)], self.sent + 1
        if self.kind == "float32":
            payload = struct.pack("<dQ", time.time(), seq) + body
        elif self.kind == "text":
            payload = body[1:-1]
        else:
            head = (
                f'{{"id": "a{seq}", "time": "{format_time(time.time())}", "seq": {seq}, "values": '
            )
            payload = head.encode() + body + b"}"
        return f"nirstream/line{line}/spectrum", payload

    def cpu_s(self):
        return sum(self.process.cpu_times()[:2])

    def throughput(self, count):
        """Of about so many scans: how many a second, and the consumer's CPU microseconds each."""
        self.process.send_signal(signal.SIGSTOP)
        at_once = -(-100 // self.form.scans)
        turns = max(count // (at_once * self.form.scans), 1)
        for _ in range(turns):
            for _ in range(at_once):
                self.sender.publish(*self.message())
            self.sender.read(at_once)
        count = turns * at_once * self.form.scans
        cpu, started = self.cpu_s(), time.perf_counter()
        self.process.send_signal(signal.SIGCONT)
        last = self.reader.read(count // self.form.line.get("average", 1))
        elapsed = time.perf_counter() - started
        assert b'"values"' in last, last
        return count / elapsed, (self.cpu_s() - cpu) / count * 1e6

    def round_trips_ms(self, count, per_second=100, poll=None):
        """Until the result comes, or else until `poll` gives the number of spectra sent."""
        times, started = [], time.perf_counter()
        for n in range(count):
            message = self.message()
            time.sleep(max(started + n / per_second - time.perf_counter(), 0))
            sent = time.perf_counter()
            self.sender.publish(*message)
            if poll:
                while poll() != self.sent:
                    assert time.perf_counter() - sent < 10, "the result did not come"
            else:
                self.reader.read(1)
            times.append((time.perf_counter() - sent) * 1e3)
            self.sender.read(1)
        return times


@contextmanager
def benches(kinds, **size):
    with ExitStack() as stack:
        yield [Bench(stack, kind, **size) for kind in kinds]


def compare(kinds, count, **size):
    """Prints a row for each kind, with its ratios to the first."""
    with benches(kinds, **size) as all_:
        counts = [count // 400 * 100 if bench.kind == "script" else count for bench in all_]
        for bench in all_:
            bench.throughput(500)
        rounds = [list(map(Bench.throughput, all_, counts)) for _ in range(3)]
    figures = np.median(rounds, axis=0)
    label = " / ".join(f"{size[key]:,}" for key in ("channels", "analytes", "lines"))
    for kind, (rate, cpu) in zip(kinds, figures, strict=True):
        ratios = f"{rate / figures[0, 0]:.1f}x | {figures[0, 1] / cpu:.1f}x"
        print(f"| {label} | {kind} | {rate:,.0f} | {cpu:.0f} | {ratios} |", flush=True)


def throughput_header():
    print("\n| Channels / analytes / lines | Consumer | Scans a second | CPU, µs | Rate | CPU |")
    print("|---|---|---|---|---|---|")


def headline():
    throughput_header()
    kinds = ["script", "json", "float32", "32 scans a message"]
    compare(kinds, 20_000, channels=1426, analytes=1, lines=1)


def forms():
    throughput_header()
    kinds = ["text", "counts", "resampled", "averages of 4", "with Modbus", "with OPC UA"]
    compare(["script", *kinds], 8_000, channels=1426, analytes=1, lines=1)


def sizes():
    throughput_header()
    for channels, analytes, lines in (
        (100, 1, 1),
        (700, 1, 1),
        (8000, 1, 1),
        (1426, 10, 1),
        (1426, 1, 50),
    ):
        count = 4_000 if channels > 2000 else 12_000
        compare(
            ["script", "json", "float32"], count, channels=channels, analytes=analytes, lines=lines
        )


def modbus_counter(stack, bench):
    port = bench.consumer.config["modbus"]["port"]
    link = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
    request = modbus_request(1, 3, next(t.offset for t in LINE_TAGS if t.name == "results"), 1)

    def read():
        link.sendall(request)
        return int.from_bytes(link.recv(100)[-2:])

    return read


def opcua_counter(stack, bench):
    port = bench.consumer.config["opcua"]["port"]
    client = stack.enter_context(OpcUaClient(f"opc.tcp://127.0.0.1:{port}"))
    return client.get_node("ns=2;s=line0/results").read_value


def latency():
    print("\n| Round trip at 100 a second | Median, ms | 99th percentile, ms |\n|---|---|---|")
    counters = {"with Modbus": modbus_counter, "with OPC UA": opcua_counter}
    with benches(["script+commit", "json", "float32", *counters]) as all_, ExitStack() as stack:
        polls = {b.kind: counters[b.kind](stack, b) for b in all_ if b.kind in counters}
        rounds = [
            {bench.kind: bench.round_trips_ms(count, poll=polls.get(bench.kind)) for bench in all_}
            for count in (100, 500, 500, 500)
        ]
    for kind in rounds[0]:
        trips = [trip for times in rounds[1:] for trip in times[kind]]
        print(f"| {kind} | {median(trips):.2f} | {np.percentile(trips, 99):.2f} |", flush=True)


def idle():
    print("\n| Idle daemon | Share of a core | Memory, MB |\n|---|---|---|")
    for lines in (1, 50):
        with benches(["json"], lines=lines) as [bench]:
            time.sleep(2)
            cpu = bench.cpu_s()
            time.sleep(20)
            share, memory = (bench.cpu_s() - cpu) / 20, bench.process.memory_info().rss / 1e6
        print(f"| {lines} line{'s' * (lines > 1)} | {share:.2%} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (headline, forms, latency, sizes, idle)}
    for name in sys.argv[1:] or parts:
        parts[name]()
