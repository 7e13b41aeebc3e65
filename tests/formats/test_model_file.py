import json

import pytest
from msgspec.structs import replace

from harness.models import plain_model
from nirstream import load_model, save_model
from nirstream.errors import InputError
from nirstream.model.provenance import Provenance


@pytest.fixture
def path(tmp_path):
    save_model(plain_model(), tmp_path / "model.json")
    return tmp_path / "model.json"


def test_a_saved_model_is_the_same_model(path):
    assert (load_model(path), load_model(path).id) == (plain_model(), plain_model().id)
    assert plain_model(intercept=1e-9).id != plain_model().id
    assert replace(plain_model(), provenance=Provenance(created="later")).id == plain_model().id


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.update(nirstream_model=3), "format version 3.*Upgrade"),
        (lambda file: file.update(nirstream_model=0), ">= 1 - at .*nirstream_model"),
        (lambda file: file["model"].pop("axis"), "missing required field `axis`"),
        (lambda file: file["model"]["analytes"][0].update(error=0), r"above 0.*analytes\[0\]"),
        (lambda file: file["model"]["analytes"][0].update(eror=1), "unknown field `eror`"),
        (lambda file: file["model"]["analytes"][0]["terms"][0].update(channels=[4]), "on the axis"),
    ],
)
def test_a_wrong_file_is_refused_with_its_name_the_key_and_what_was_expected(path, spoil, message):
    content = json.loads(path.read_text())
    spoil(content)
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=f"model.json: .*{message}"):
        load_model(path)
