"""One seeded stream of spectra and lab values, sent alike to several brokers."""

import random
import threading
import time
from collections import Counter
from contextlib import ExitStack
from statistics import fmean

from harness.client import Client

# One line takes counts, three scans a message, and averages four. So its groups straddle messages.
AVERAGED = "belt3"
_BUNDLE, _AVERAGE = 3, 4
_WHITE_EVERY, _BATCH_EVERY = 10, 40  # messages
LINES = {f"belt{n}": {"window_s": 2} for n in range(4)}
LINES[AVERAGED] |= {"quantity": "counts", "average": _AVERAGE}
_LAB_EVERY = 100  # spectra of a line
_TAGGED = 5
_LAB_DELAYS = (-20, 2, 30, 400)  # in spectra: before a sample's, among them, and after


class Stream(threading.Thread):
    """`spectra` has the true value by line and id, and `labs` by line and sample id.

    A mean has the id of its last scan. `batches` has the number of results that each should count.
    A line has one message in flight, so that resending after a broker's restart keeps the order.
    """

    def __init__(self, ports, rate, seed):
        super().__init__(daemon=True)
        self.spectra, self.labs, self.batches = {}, {}, Counter()
        self._group, self._white = [], None
        self._ports, self._step_s, self._random = ports, len(LINES) / rate, random.Random(seed)
        self._due = {}
        self._stopping, self._acknowledged = threading.Event(), threading.Semaphore(0)
        self._clients, self._failure = [], None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self.join()
        if self._failure:
            raise self._failure

    def run(self):
        try:
            with ExitStack() as stack:
                self._clients = [stack.enter_context(Client(port)) for port in self._ports]
                for client in self._clients:
                    client.paho.on_publish = lambda *_: self._acknowledged.release()
                self._play()
        except Exception as error:
            self._failure = error

    def _play(self):
        seq, due = 0, time.monotonic()
        while not self._stopping.wait(due - time.monotonic()) or self._group:
            due = max(due + self._step_s, time.monotonic() - 1)
            if seq % _LAB_EVERY == 0:
                self._plan_sample(seq + _LAB_EVERY // 2)
            self._send("spectrum", {line: self._spectrum(line, seq) for line in LINES})
            for sample, correction in self._due.pop(seq, []):
                self._send("lab", {line: self._lab(line, sample, correction) for line in LINES})
            seq += 1

    def _plan_sample(self, first):
        """Every fourth lab value is corrected later."""
        sample = f"S{first // _LAB_EVERY}", time.time() + self._step_s * _LAB_EVERY / 2
        at = first + self._random.choice(_LAB_DELAYS)
        self._due.setdefault(at, []).append((sample, False))
        if self._random.random() < 0.25:
            self._due.setdefault(at + self._random.randint(1, 200), []).append((sample, True))

    def _spectrum(self, line, seq):
        """The spectra of even samples carry its id. Odd samples pair by time."""
        if line == AVERAGED:
            return self._bundle(seq)
        value = self.spectra[line, f"s{seq}"] = self._random.gauss(20, 0.5)
        number, place = divmod(seq - _LAB_EVERY // 2, _LAB_EVERY)
        tag = {"sample_id": f"S{number}"} if place < _TAGGED and number % 2 == 0 else {}
        values = [value / 100, 0.5, 0.6, 0.9 if self._random.random() < 0.02 else 0.7]
        return {"id": f"s{seq}", "seq": seq, "time": time.time(), "values": values} | tag

    def _bundle(self, seq):
        message = {"id": f"s{seq}", "seq": seq, "time": time.time(), "period_s": 1e-4, "values": []}
        message["batch"] = f"B{seq // _BATCH_EVERY}"
        if seq % _WHITE_EVERY == 0:
            self._white = self._random.uniform(39_000, 41_000)
            message |= {"dark": [1000] * 4, "white": [self._white] * 4}
        for index in range(_BUNDLE):
            self._group.append(value := self._random.gauss(20, 1))
            absorbance = value / 100, 0.5, 0.6, 0.7
            message["values"].append([1000 + (self._white - 1000) * 10**-a for a in absorbance])
            if len(self._group) == _AVERAGE:
                self.spectra[AVERAGED, f"s{seq}/{index}"], self._group = fmean(self._group), []
                self.batches[message["batch"]] += 1
        return message

    def _lab(self, line, sample, correction):
        sample_id, taken = sample
        value = self.labs[line, sample_id] = self._random.gauss(20, 0.5 if correction else 0.8)
        return {"sample_id": sample_id, "time": taken, "values": {"fat": value}}

    def _send(self, kind, contents):
        for client in self._clients:
            for line, content in contents.items():
                client.send(f"nirstream/{line}/{kind}", content, wait=False)
        for _ in range(len(self._clients) * len(contents)):
            assert self._acknowledged.acquire(timeout=60), "a broker does not answer"
