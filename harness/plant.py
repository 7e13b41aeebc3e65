"""A rig whose database and configuration are files, so that the commands can read its past."""

from contextlib import contextmanager

import yaml

from harness.models import plain_model
from harness.rig import START, Rig
from nirstream.formats.model_file import save_model
from nirstream.store.database import writing
from nirstream.store.summaries import summarise


def write_config(path, **settings):
    line = (
        settings
        if settings.keys() & {"products", "collect"}
        else {"model": "model.json"} | settings
    )
    path.write_text(yaml.safe_dump({"lines": {"belt": line}}))
    return path


@contextmanager
def plant(folder, model=None, time=START, **settings):
    """Leaves `nirstream.yaml` and `state` in the folder, and a lone model as `model.json`."""
    model = model or plain_model()
    if not isinstance(model, dict) and model.names:
        save_model(model, folder / "model.json")
    write_config(folder / "nirstream.yaml", **settings)
    with writing(folder / "state") as db:
        db.execute("PRAGMA synchronous = OFF")
        rig = Rig(model, db, time, **settings)  # it closes the database when it is let go
        yield rig
        while summarise(db):
            pass
