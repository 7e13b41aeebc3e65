import shutil
import sqlite3
from contextlib import closing

import pytest

from harness.models import plain_model
from harness.rig import START, Rig
from nirstream.errors import InputError
from nirstream.monitor.commands import Vouch
from nirstream.store.backup import backup
from nirstream.store.database import FILE_NAME, reading, writing
from nirstream.store.summaries import summarise


@pytest.fixture
def state(tmp_path):
    with writing(tmp_path / "state") as db:
        rig = Rig(db=db)
        rig.pair(1)
    return tmp_path / "state"


def test_a_second_writer_is_refused_but_readers_are_not(state):
    with writing(state):
        with pytest.raises(InputError, match="another nirstream"), writing(state):
            pass
        with reading(state) as db:
            assert db.execute("SELECT count(*) FROM results").fetchone() == (1,)


def newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 3")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "format version 3"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(b"x" * 5000), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
    ],
)
def test_a_newer_or_damaged_database_is_refused_untouched(state, spoil, message):
    spoil(state / FILE_NAME)
    before = (state / FILE_NAME).read_bytes()
    with pytest.raises(InputError, match=message), writing(state) as db:
        Rig(db=db)
    assert (state / FILE_NAME).read_bytes() == before


def test_a_backup_taken_while_writing_restores_the_statistics(state, tmp_path):
    (restored := tmp_path / "restored").mkdir()
    with writing(state) as db:
        rig = Rig(db=db)
        rig.time += 100
        rig.pair(3)
        backup(state, restored / FILE_NAME)
        with pytest.raises(InputError, match="exists already"):
            backup(state, restored / FILE_NAME)
    with writing(restored) as db:
        assert Rig(db=db).accuracy().window.bias == pytest.approx(2)


def test_a_restored_line_scores_nothing_until_its_product_is_named_again(tmp_path):
    models = {"beef": plain_model(), "pork": plain_model(intercept=10)}
    (restored := tmp_path / "restored").mkdir()
    with writing(tmp_path / "state") as db:
        Rig(models, db).send("state", {"product": "beef"})
        backup(tmp_path / "state", restored / FILE_NAME)
    with writing(restored) as db:
        rig = Rig(models, db)
        assert "no product is named" in rig.scan()["reason"]
        rig.send("state", {"product": "pork"})
        rig.restart()
        assert rig.scan(20)["values"] == {"fat": 30}


def test_a_backup_copied_over_a_crashed_database_is_refused_untouched(state, tmp_path):
    backup(state, tmp_path / "backup.db")
    with writing(state) as db:
        Rig(db=db).run(5)
        crashed = shutil.copytree(state, tmp_path / "crashed")
    shutil.copy(tmp_path / "backup.db", crashed / FILE_NAME)
    with pytest.raises(InputError, match="into an empty state folder"), writing(crashed):
        pass
    assert (crashed / FILE_NAME).read_bytes() == (tmp_path / "backup.db").read_bytes()


def test_a_backup_that_would_fill_the_daemons_disk_is_refused(state, tmp_path, monkeypatch):
    nearly_full = shutil.disk_usage(state)._replace(free=100_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    with pytest.raises(InputError, match=r"can spare 0\.0 MB"):
        backup(state, tmp_path / "backup.db")
    assert list(tmp_path.iterdir()) == [state]


def test_a_restored_line_is_not_trusted_on_what_was_known_then(tmp_path):
    (restored := tmp_path / "restored").mkdir()
    with writing(tmp_path / "state") as db:
        rig = Rig(db=db)
        for residual in [0.3, -0.3] * 5:
            rig.pair(residual)
        assert rig.scan()["health"] == "good"
        backup(tmp_path / "state", restored / FILE_NAME)
    shutil.copytree(restored, tmp_path / "vouched")
    with writing(restored) as db:
        rig, healths = Rig(db=db, time=START + 1000), []
        for residual in [0.3, -0.3] * 3:
            healths.append(rig.scan()["health"])
            rig.pair(residual)
            rig.restart()
        assert healths == ["out_of_specification"] * 2 + ["maintenance_required"] * 3 + ["good"]
    with writing(tmp_path / "vouched") as db:
        rig = Rig(db=db, time=START + 1000)
        rig.do(Vouch())
        assert rig.scan()["health"] == "good"


def test_a_line_that_has_paused_can_be_backed_up(state, tmp_path):
    with writing(state) as db:
        Rig(db=db).scan(outlier=True)
        summarise(db)
        assert db.execute("SELECT count(*) FROM pauses").fetchone() == (1,)
        backup(state, tmp_path / "copy.db")


def test_tables_without_a_rowid_begin_with_their_key(state):
    """Otherwise the quick check of SQLite 3.40 finds NULL where there is none."""
    with reading(state) as db:
        query = "SELECT name FROM sqlite_master WHERE sql LIKE '%WITHOUT ROWID%'"
        for (table,) in db.execute(query).fetchall():
            places = [column[-1] for column in db.execute(f"PRAGMA table_info({table})")]
            assert places[: max(places)] == list(range(1, max(places) + 1)), table
