import json
from contextlib import closing
from dataclasses import replace

import pytest

from harness.rig import Rig
from nirstream.pipeline.intake import Message
from nirstream.pipeline.rehearsal import rehearsal_pipeline
from nirstream.store.database import temporary, writing


def test_a_rehearsal_borrows_the_daemons_references_and_leaves_its_store_alone(tmp_path):
    with writing(tmp_path) as db:
        daemon = Rig(db=db, quantity="counts")
        daemon.send("spectrum", {"dark": [0] * 4, "white": [1000] * 4})
        config = daemon.setup.config.model_copy(update={"state_dir": tmp_path})
        with closing(temporary()) as empty:
            pipeline = rehearsal_pipeline(empty, replace(daemon.setup, config=config), daemon.now)
            counts = json.dumps([1000 * 10**-a for a in (0.23, 0.5, 0.6, 0.7)]).encode()
            message = Message("spectrum", counts, daemon.time)
            [result] = pipeline.process({"belt": [message]}, daemon.now).results
        assert result.verdicts["fat"].value == pytest.approx(23)
        assert not daemon.rows("results")
