"""The daemon, with default settings, beside the plain script, through real Mosquitto.

    python -m benchmarks.daemon [headline | latency | sizes | idle]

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

import numpy as np
import psutil

from harness import synthetic
from harness.programs import Daemon, Mosquitto, Program
from nirstream import save_model
from nirstream.formats.times import format_time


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
    """One consumer on its own broker. `kind` is script, script+commit, or a payload format."""

    def __init__(self, stack, kind, channels=1426, analytes=1, lines=1, **config):
        folder = Path(stack.enter_context(TemporaryDirectory()))
        broker = stack.enter_context(Mosquitto(folder, "persistence false"))
        self.kind, self.lines, self.sent = kind, lines, 0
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
            save_model(synthetic.model(channels, analytes), folder / "model.json")
            line = {"model": "model.json", "format": kind, "header": kind == "float32"}
            named = {f"line{n}": line for n in range(lines)}
            consumer = Daemon(folder, broker.port, named, **config)
        self.consumer = stack.enter_context(consumer)
        self.process = psutil.Process(consumer.process.pid)
        self.sender = Wire(broker.port, "sender")
        self.reader = Wire(broker.port, "reader", "nirstream/+/result")
        stack.callback(self.sender.socket.close)
        stack.callback(self.reader.socket.close)
        rows = synthetic.spectra(64, channels).round(6)
        self.bodies = [
            row.astype("<f4").tobytes() if kind == "float32" else json.dumps(row.tolist()).encode()
            for row in rows
        ]

    def message(self):
        seq, line = divmod(self.sent, self.lines)
        body, self.sent = self.bodies[seq % 64], self.sent + 1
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
        """Messages a second, and the consumer's CPU microseconds a message."""
        self.process.send_signal(signal.SIGSTOP)
        for _ in range(count // 100):
            for _ in range(100):
                self.sender.publish(*self.message())
            self.sender.read(100)
        cpu, started = self.cpu_s(), time.perf_counter()
        self.process.send_signal(signal.SIGCONT)
        last = self.reader.read(count)
        elapsed = time.perf_counter() - started
        assert b'"values"' in last, last
        return count / elapsed, (self.cpu_s() - cpu) / count * 1e6

    def round_trips_ms(self, count, per_second=100):
        times, started = [], time.perf_counter()
        for n in range(count):
            message = self.message()
            time.sleep(max(started + n / per_second - time.perf_counter(), 0))
            sent = time.perf_counter()
            self.sender.publish(*message)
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
    print("\n| Channels / analytes / lines | Consumer | Messages a second | CPU, µs | Rate | CPU |")
    print("|---|---|---|---|---|---|")


def headline():
    throughput_header()
    compare(["script", "json", "float32", "text"], 20_000, channels=1426, analytes=1, lines=1)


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


def latency():
    print("\n| Round trip at 100 a second | Median, ms | 99th percentile, ms |\n|---|---|---|")
    with benches(["script+commit", "json", "float32"]) as all_:
        times = {bench.kind: bench.round_trips_ms(100)[:0] for bench in all_}
        for _ in range(3):
            for bench in all_:
                times[bench.kind] += bench.round_trips_ms(1000)
    for kind, trips in times.items():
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
    parts = {part.__name__: part for part in (headline, latency, sizes, idle)}
    for name in sys.argv[1:] or parts:
        parts[name]()
