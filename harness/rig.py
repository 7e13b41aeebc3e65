"""The real pipeline and store for one line, with a clock that the test moves."""

import json
import weakref

from harness.models import plain_model, plain_spectrum
from nirstream.config.schema import Config
from nirstream.config.setup import Setup
from nirstream.monitor.alarms.line_alarms import Surroundings
from nirstream.monitor.moments import Now
from nirstream.monitor.snapshot import line_status
from nirstream.monitor.status import Link
from nirstream.pipeline.intake import Message
from nirstream.pipeline.pipeline import started_pipeline
from nirstream.service.outputs.mqtt_topics import encode_results
from nirstream.store.database import temporary

START = 1_798_876_800.0  # 2027-01-02 08:00 UTC


def setup_of(models=None, line="belt", **settings):
    models = models or plain_model()
    if isinstance(models, dict):
        settings.setdefault("products", {name: {"model": name} for name in models})
    else:
        models, settings = (
            {"": models},
            settings | {"model": "model.json" if models.names else None},
        )
    return Setup(Config.model_validate({"lines": {line: settings}}), {line: models})


class Rig:
    """`models` is one model, or one for each product. `settings` are the line's."""

    def __init__(self, models=None, db=None, time=START, **settings):
        self.setup = setup_of(models, **settings)
        self.db, self.time, self.step_s, self._sent = db or temporary(), time, 0.0, 0
        if not db:
            weakref.finalize(self, self.db.close)  # in whichever thread collects it
        self.restart()

    def restart(self):
        self.pipeline = started_pipeline(self.db, self.setup, self.now, encode_results)

    def reload(self, models=None, *, by_restart=False, **settings):
        setup = setup_of(models, **settings)
        if by_restart:
            self.pipeline = started_pipeline(self.db, setup, self.now, encode_results)
        else:
            self.pipeline.configure(setup, self.now)
        self.setup = setup

    @property
    def now(self):
        """`step_s` is how far the wall clock has been stepped."""
        return Now(self.time + self.step_s, self.time)

    @property
    def monitor(self):
        return self.pipeline.lines["belt"].monitor

    @property
    def health(self):
        return self.monitor.condition(self.now).line

    @property
    def status(self):
        return line_status(self.monitor, Link(), {}, self.now)

    def accuracy(self, analyte="fat", product=""):
        return self.monitor.products[product].analytes[analyte].accuracy

    def alarms(self):
        """The raised alarms' messages, by name."""
        return {alarm.key.name: alarm.message for alarm in self.monitor.alarms if alarm.present}

    def send(self, kind, *contents, waited_s=0.0, **flags):
        """One batch. Returns the complaints."""
        payloads = [c if isinstance(c, bytes) else json.dumps(c).encode() for c in contents]
        messages = [Message(kind, payload, self.time - waited_s, **flags) for payload in payloads]
        return self.pipeline.process({"belt": messages}, self.now).complaints.get("belt", [])

    def scan(self, value=20.0, *, outlier=False, waited_s=0.0, **fields):
        """Sends a spectrum, with an id and the time unless told otherwise. Returns its result."""
        self._sent += 1
        values = plain_spectrum(value, outlier=outlier)
        content = {"id": f"s{self._sent}", "time": self.time, "values": values} | fields
        self.send("spectrum", content, waited_s=waited_s)
        return self.results(1)[0]

    def run(self, seconds, value=20.0, *, per_second=1, **fields):
        """Scans and ticks for a while. Returns the last result."""
        for _ in range(seconds):
            for _ in range(per_second):
                self.time += 1 / per_second
                result = self.scan(value, **fields)
            self.tick(0)
        return result

    def tick(self, seconds=1.0, **surroundings):
        self.time += seconds
        self.pipeline.tick({"belt": Surroundings(**surroundings)}, self.now)

    def lab(self, value, analyte="fat", **fields):
        return self.send("lab", {"values": {analyte: value}} | fields)

    def pair(self, residual, value=20.0, **fields):
        """A tagged spectrum and its lab value, ten seconds on. Returns the sample's id."""
        self.time += 10
        sample_id = f"S{self._sent}"
        self.scan(value, sample_id=sample_id, **fields)
        self.lab(value + residual, sample_id=sample_id, time=self.time)
        return sample_id

    def do(self, command, model=None):
        return self.pipeline.execute("belt", command, self.now, model).executed.outcome

    def results(self, most=-1):
        """The latest published results, oldest first."""
        return self.published("result", most)

    def published(self, kind, most=-1):
        query = "SELECT payload FROM outbox WHERE topic LIKE ? ORDER BY serial DESC LIMIT ?"
        rows = self.db.execute(query, (f"%/{kind}", most))
        return [json.loads(payload) for (payload,) in rows][::-1]

    def rows(self, table):
        cursor = self.db.execute(f"SELECT * FROM {table}")
        return [dict(zip([c[0] for c in cursor.description], row, strict=True)) for row in cursor]
