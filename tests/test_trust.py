"""A line driven at random, beside a simple model of what is really going on.

1. A usable number came from the right product's vouched-for calibration, on a live spectrum.
   The last check on a standard found no film, and the spectrum was not of that standard.
2. No output is ever better than the stored verdict.

NIRSTREAM_EXAMPLES sets how many histories are tried.
"""

import asyncio
import json
from copy import deepcopy
from dataclasses import dataclass, field

from hypothesis import HealthCheck, Phase
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from harness.models import plain_model, plain_spectrum
from harness.properties import repeatable
from harness.rig import Rig
from harness.status import status_source
from nirstream.errors import InputError
from nirstream.formats.payloads.result_encoder import as_backlog
from nirstream.model.provenance import Provenance
from nirstream.monitor.commands import Activate, Rollback, SetState, Shelve
from nirstream.monitor.health import RANK, STATUSES, USABLE
from nirstream.pipeline.intake import Message
from nirstream.service.outputs.mqtt_topics import health_message
from nirstream.service.outputs.prometheus.output import Metrics
from nirstream.service.web.trend import trend_view
from nirstream.store.database import temporary
from nirstream.store.exports import Selection, export
from nirstream.store.lines import mark_as_restored
from nirstream.store.summaries import summarise
from nirstream.store.trends import Subject

ANALYTES = ("fat", "protein")
PRODUCTS = ("beef", "pork")


def calibration(fat, protein, unit="%", no_good=()):
    """Its analytes' intercepts tell their predictors apart."""
    model = plain_model(names=ANALYTES)
    analytes = (
        replace(a, intercept=i, unit=unit)
        for a, i in zip(model.analytes, (fat, protein), strict=True)
    )
    return replace(model, analytes=tuple(analytes), provenance=Provenance(no_good=no_good))


# The first, a repair of fat alone, the first marked as no good, and one in another unit.
MODELS = {
    product: [
        calibration(base, base),
        calibration(base + 3, base),
        calibration(base, base, no_good=("protein",)),
        calibration(base + 1, base + 1, unit="g/kg"),
    ]
    for product, base in zip(PRODUCTS, (0.0, 5.0), strict=True)
}
products, choices = st.sampled_from(PRODUCTS), st.integers(0, 3)
seldom = st.sampled_from([False, False, True])


@dataclass
class Books:
    """What a line should know, and a backup holds. `residuals` is by analyte and intercept."""

    used: dict = field(default_factory=lambda: {p: [MODELS[p][0]] for p in PRODUCTS})
    followed: dict = field(default_factory=lambda: {p: MODELS[p][0].id for p in PRODUCTS})
    no_good: set = field(default_factory=set)
    residuals: dict = field(default_factory=dict)
    since_restore: dict = field(default_factory=dict)
    maintenance: set = field(default_factory=set)
    film: bool = False


class Line(RuleBasedStateMachine):
    @initialize(
        retains=st.sampled_from(["always", "never", "sometimes"]),
        lossy=st.booleans(),
        indicative=st.booleans(),
        busy=st.booleans(),
    )
    def start(self, retains, lossy, indicative, busy):
        self.retains, self.lossy, self.busy = retains, lossy, busy
        self.files = {product: MODELS[product][0] for product in PRODUCTS}
        self.names = {product: product for product in PRODUCTS}
        self.limits = {"protein": {"indicative": indicative}}
        self.rig = Rig(self.files, **self.settings())
        self.books, self.backup, self.product, self.retained = Books(), None, "beef", None
        self.plc_maintenance, self.seq, self.bias = False, 0, dict.fromkeys(ANALYTES, 0.0)
        self.signal(retain=retains != "never")
        self.check_a_standard(film=False, signalled=False)

    def settings(self):
        listed = {name: {"model": name, "analytes": self.limits} for name in self.names.values()}
        return {"products": listed, "changeover_s": 0, "window_s": 1}

    def deliver(self, kind, content, waited_s=0.0, **flags):
        """As the daemon and a broker would."""
        rig = self.rig
        message = Message(kind, json.dumps(content).encode(), rig.time - waited_s, **flags)
        committed = rig.pipeline.process({"belt": [message]}, rig.now)
        if committed.signals_wanted and self.retained:
            self.deliver("state", self.retained, retained=True)
        return committed

    def signal(self, *, retain, arrives=True):
        content = {"product": self.product, "maintenance": self.plc_maintenance}
        if retain:
            self.retained = content
        if arrives:
            self.books.maintenance -= {"plc"}
            self.books.maintenance |= {"plc"} if self.plc_maintenance else set()
            self.deliver("state", content, lossy=self.lossy)

    def will_retain(self, wish):
        return {"always": True, "never": False, "sometimes": wish}[self.retains]

    def reconnect(self):
        self.deliver("resumed", "")
        if self.retained:
            self.deliver("state", self.retained, retained=True)

    def take(self, kind="plain", value=20.0, **fields):
        self.rig.tick()
        self.seq += 1
        content = {
            "seq": self.seq,
            "time": self.rig.time,
            "values": plain_spectrum(value, outlier=kind == "outlier"),
        }
        content |= {
            "old": {"time": self.rig.time - 600},
            "untimed": {"time": None},
            "empty": {"belt": "empty"},
        }.get(kind, {})
        waited_s = 600.0 if kind in ("waited", "untimed") else 0.0
        [row] = self.deliver("spectrum", content | fields, waited_s).outgoing
        result, late = json.loads(row.payload), json.loads(as_backlog(row.payload))
        for analyte, health in result.get("analyte_health", {}).items():
            assert RANK[late["analyte_health"][analyte]] >= max(RANK[health], 2)
            assert analyte in result.get("indicative", ()) or RANK[result["health"]] >= RANK[health]
            if health in USABLE:
                assert kind == "plain"
                self.check_usable(result, analyte, value)
        return result

    def check_usable(self, result, name, value):
        books, model = self.books, self.books.used[self.product][-1]
        key = name, model.analyte(name).intercept
        assert (result["product"].lower(), result["model"]) == (self.product, model.id)
        assert abs(result["values"][name] - value - key[1]) < 1e-9
        assert 10 <= result["values"][name] <= 40
        assert model.analyte(name).unit == self.files[self.product].analyte(name).unit == "%"
        assert not books.maintenance
        assert not books.film
        assert key not in books.no_good
        residuals = books.residuals.get(key, [])
        assert not (len(residuals) >= 3 and abs(sum(residuals[-3:])) >= 9), "it has drifted"
        assert books.since_restore.get(key, 2) >= 2
        if result["analyte_health"][name] == "good":
            assert books.since_restore.get(key, len(residuals)) >= 5

    @rule(
        kind=st.sampled_from(["plain"] * 4 + ["outlier", "old", "waited", "untimed", "empty"]),
        value=st.sampled_from([20.0, 20.0, 60.0]),
    )
    def scan(self, kind, value):
        self.take(kind, value)

    @rule(count=st.sampled_from([1, 3, 6]), analytes=st.sampled_from([ANALYTES, ANALYTES[:1]]))
    def sample(self, count, analytes):
        for _ in range(count):
            sample_id = f"S{self.seq}"
            result = self.take(sample_id=sample_id)
            base = MODELS[self.product][0].analytes[0].intercept
            values = {name: 20 + base + self.bias[name] for name in analytes}
            self.deliver("lab", {"sample_id": sample_id, "values": values})
            model = self.books.used[self.product][-1]
            for row in self.rig.rows("lab_values")[-len(analytes) :]:
                if row["prediction"] is not None:
                    assert result["model"] == model.id, "it paired with another product's number"
                    key = row["analyte"], model.analyte(row["analyte"]).intercept
                    self.books.residuals.setdefault(key, []).append(row["value"] - 20 - key[1])
                    if key in self.books.since_restore:
                        self.books.since_restore[key] += 1

    @rule(film=seldom, signalled=st.booleans())
    def check_a_standard(self, film, signalled):
        """It is a sealed sample of the product, so nothing but its name tells it apart."""
        self.rig.do(SetState(standard="cell" if signalled else ""))
        result = self.take("standard", 26.0 if film else 20.0, standard="" if signalled else "cell")
        assert "values" not in result
        self.rig.do(SetState(standard=""))
        self.rig.tick(100)
        self.books.film = film

    @rule(analyte=st.sampled_from(ANALYTES), bias=st.sampled_from([0.0, 3.0]))
    def drift(self, analyte, bias):
        self.bias[analyte] = bias

    @rule(product=products, retain=st.booleans())
    def change_product(self, product, retain):
        self.product = product
        self.signal(retain=self.will_retain(retain))

    @rule(
        product=products,
        how=st.sampled_from(["with spectra", "with the session", "garbled", "while away"]),
    )
    def lose_a_change_of_product(self, product, how):
        """A PLC that has retained a product retains this one too: nothing could show otherwise."""
        if how == "while away" and not self.lossy:
            return
        self.product = product
        self.signal(retain=self.retains != "never", arrives=False)
        if how == "with spectra":
            self.skip_spectra()
        elif how == "garbled":
            self.deliver("state", {"product": [product]})
        elif how == "with the session":
            self.deliver("session_lost", "")
        else:
            self.restart()

    def skip_spectra(self):
        """Only a line that has seen a number can see a gap."""
        if self.rig.monitor.state.feed.seq is None:
            self.deliver("session_lost", "")
        self.seq += 2

    @rule(on=seldom, retain=st.booleans())
    def plc_sets_maintenance(self, on, retain):
        self.plc_maintenance = on
        self.signal(retain=self.will_retain(retain))

    @rule(on=seldom)
    def operator_sets_maintenance(self, on):
        self.rig.do(SetState(maintenance=on))
        self.books.maintenance -= {"operator"}
        self.books.maintenance |= {"operator"} if on else set()

    @rule()
    def shelve_the_drift(self):
        self.rig.do(Shelve("residual_drift", duration_s=600))

    def note_marks(self, model):
        self.books.no_good |= {
            (name, model.analyte(name).intercept) for name in model.provenance.no_good
        }

    @rule(product=products, choice=choices)
    def activate(self, product, choice):
        model, used = MODELS[product][choice], self.books.used[product]
        try:
            self.rig.do(Activate(model.id, product), model)
        except InputError:
            return
        self.note_marks(model)
        if model.id != used[-1].id:
            used.append(model)

    @rule(product=products)
    def roll_back(self, product):
        if len(used := self.books.used[product]) > 1:
            self.rig.do(Rollback(product))
            used.pop()

    def follow_files(self, files, *, by_restart):
        named = {self.names[product]: model for product, model in files.items()}
        self.rig.reload(named, by_restart=by_restart, **self.settings())
        self.files = files
        for product, model in files.items():
            if model.analytes[0].unit == "%":
                self.note_marks(model)
                if model.id not in (self.books.followed[product], self.books.used[product][-1].id):
                    self.books.used[product].append(model)
                self.books.followed[product] = model.id

    @rule(product=products, choice=choices, by_restart=st.booleans())
    def change_a_file(self, product, choice, by_restart):
        try:
            self.follow_files(
                self.files | {product: MODELS[product][choice]}, by_restart=by_restart
            )
        except InputError:
            assert not by_restart
        if by_restart:
            self.reconnect()

    @rule(product=products)
    def rename(self, product):
        self.names[product] = self.names[product].swapcase()
        self.restart()

    @rule()
    def restart(self):
        self.follow_files(self.files, by_restart=True)
        self.reconnect()

    @rule(seconds=st.sampled_from([5, 100]))
    def pause(self, seconds):
        self.rig.tick(seconds)

    @rule()
    def back_up(self):
        self.backup = self.rig.db.serialize(), deepcopy(self.books)

    @precondition(lambda self: self.backup)
    @rule()
    def restore(self):
        content, self.books = self.backup[0], deepcopy(self.backup[1])
        self.rig.db.close()
        self.rig.db = temporary()
        self.rig.db.deserialize(content)
        mark_as_restored(self.rig.db)
        self.follow_files(self.files, by_restart=True)
        known = (a for used in self.books.used.values() for model in used for a in model.analytes)
        self.books.since_restore |= {(a.name, a.intercept): 0 for a in known}
        self.signal(retain=self.retains != "never")

    @invariant()
    def after_each_step(self):
        self.no_output_is_better_than_the_stored_verdict()
        if self.busy:
            self.take()

    def no_output_is_better_than_the_stored_verdict(self):
        status, db = self.rig.status, self.rig.db
        header, rows = export(db, "results", Selection(since=self.rig.time - 700))
        stored = [dict(zip(header, row, strict=True)) for row in rows]
        latest = next((row for row in reversed(stored) if row["fat"] is not None), None)
        shown = [(p, a) for p in status.products for a in p.analytes if a.value is not None]
        topic, metrics = json.loads(health_message(status, "", self.rig.now)), self.metrics(status)
        assert shown or status.health not in USABLE
        assert shown or not (USABLE & set(topic["analyte_health"].values()))
        for product, analyte in shown:
            name = analyte.name
            assert (analyte.value, analyte.interval, product.model) == (
                latest[name],
                latest[f"{name}_interval"],
                latest["model"],
            )
            healths = [analyte.health, status.analyte_health[name], topic["analyte_health"][name]]
            healths += metrics.get((product.name, name), [])
            assert min(map(RANK.get, healths)) >= RANK[latest[f"{name}_health"]]
            assert RANK[status.health] >= RANK[latest["health"]]

    def metrics(self, status):
        text = b"".join(asyncio.run(Metrics(status_source({"belt": status})).render()))
        found = {}
        wanted = (
            row
            for row in text.decode().splitlines()
            if row.startswith(("nirstream_prediction_health", "nirstream_analyte_health"))
        )
        for family in text_string_to_metric_families("\n".join(wanted)):
            for sample in family.samples:
                found.setdefault((sample.labels["product"], sample.labels["analyte"]), []).append(
                    STATUSES[int(sample.value)]
                )
        return found

    def teardown(self):
        """The past, as the page and the summaries show it."""
        if not hasattr(self, "rig"):
            return
        db, end = self.rig.db, self.rig.time + 1
        while summarise(db):
            pass
        header, rows = export(db, "results", Selection())
        stored = [dict(zip(header, row, strict=True)) for row in rows]
        usable = [row for row in stored if row["fat_health"] in USABLE]
        assert sum(
            row["usable"] for row in self.rig.rows("summaries") if row["analyte"] == "fat"
        ) == len(usable)
        for name in {row["product"] for row in stored}:
            points = trend_view(db, Subject("belt", name, "fat"), end - 600, end).points
            trusted = [point for point in points if point.value is not None and not point.doubtful]
            assert len(trusted) <= sum(row["product"] == name for row in usable)
        db.close()


TestTrust = Line.TestCase
TestTrust.settings = repeatable(
    40, stateful_step_count=40, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
