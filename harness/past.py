"""A line with a past: the night in which the clocks went back, and an eventful week."""

import math
import random

from harness.models import plain_model
from harness.rig import Rig
from nirstream.monitor.commands import Activate, SetState
from nirstream.store.database import writing
from nirstream.store.summaries import summarise

HOUR, STEP_S = 3600, 300
BELT = {"no_spectra_s": 400, "window_s": 300, "changeover_s": 0}

# In Berlin, 03:00 summer time became 02:00.
CLOCKS_BACK = 1_792_890_000.0

# What is unusual about an hour of the week, by its number.
EVENTS = {20: "drift", 50: "pork", 51: "pork", 80: "maintenance", 110: "outage"}
NEW_MODEL_AT, NEW_MODEL = 140, plain_model(0.25)
LAB_VALUES = 595


def live_through_a_week(state_dir, now):
    """The line `belt` makes beef and pork until ten minutes before `now`. Returns the week's start.

    Before the clocks go back it has 20% of fat for an hour, and after that 30%.
    """
    models = {"beef": plain_model(), "pork": plain_model(1.0, names=("fat", "protein"))}
    start = now - 167 * HOUR - 600
    with writing(state_dir) as db:
        db.execute("PRAGMA synchronous = OFF")
        rig = Rig(models, db, CLOCKS_BACK - HOUR, **BELT)
        while rig.time < CLOCKS_BACK + HOUR:
            rig.scan(20 if rig.time < CLOCKS_BACK else 30, product="beef")
            rig.tick(STEP_S)
        rig.time = start
        _week(rig)
        while summarise(db):
            pass
    return start


def _week(rig):
    noise, sampled = random.Random(0), 0
    for step in range(167 * HOUR // STEP_S):
        hour, within = divmod(step, HOUR // STEP_S)
        event, fat = EVENTS.get(hour), 22 + 2 * math.sin(step / 70) + noise.gauss(0, 0.3)
        if not within:
            rig.do(SetState(maintenance=event == "maintenance"))
        if (hour, within) == (NEW_MODEL_AT, 0):
            rig.do(Activate(model=NEW_MODEL.id, product="beef"), NEW_MODEL)
        rig.tick(0)
        if event not in ("maintenance", "outage"):
            rig.scan(fat, product="pork" if event == "pork" else "beef")
        if event == "drift" or (not event and not step % 3 and sampled < LAB_VALUES):
            error = 3 if event else noise.gauss(0, 0.4)
            rig.lab(round(fat + error, 1), sample_id=f"W{sampled}", time=rig.time)
            sampled += 1
        rig.time += STEP_S
