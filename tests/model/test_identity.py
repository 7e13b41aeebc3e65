"""Plants store ids. The pinned ones of models were given by 0.1.0, and none may ever change."""

import json
from pathlib import Path

import pytest
from msgspec.structs import asdict, replace

from harness.models import plain_model
from nirstream.formats.model_file import decode_model, encode_model
from nirstream.model.analyte import Analyte, Curve
from nirstream.model.head import Head
from nirstream.model.leverage import Leverage
from nirstream.model.model import Model
from nirstream.model.provenance import Provenance
from nirstream.model.term import Term

SAMPLE = (Path(__file__).parents[1] / "formats/samples/model-1.json").read_bytes()
SCORE = plain_model().analytes[0].score
HEAD = Head(share=1, value_scale=1, inputs=(), trend=SCORE, centres=((20,),), weights=(1,), reach=1)


def with_analyte(**changes):
    model = plain_model()
    return replace(model, analytes=(replace(model.analytes[0], **changes),))


def test_models_keep_the_ids_of_the_first_release():
    awkward = Term(channels=(0, 1, 2, 3), coefficients=(1e-5, 1.5e-7, 1e16, 123456789.125))
    models = {
        "7221c4bb4305": plain_model(),
        "a4d85ec5ad09": replace(plain_model(), screening=None),
        "d01eda2bb1cd": plain_model(names=("fat", 'Eiweiß/\uffff"')),
        "a875c1481348": with_analyte(intercept=-0.0, terms=(awkward,)),
        "edf8c071219e": decode_model(SAMPLE, "sample"),
    }
    for id, model in models.items():
        assert model.id == decode_model(encode_model(model), "saved").id == id


def test_predictors_keep_their_ids():
    assert plain_model().predictors == {"fat": "660e7dbc13df"}
    assert decode_model(SAMPLE, "sample").predictors == {"fat": "7248880fca35"}


def test_a_model_of_version_2_keeps_its_ids():
    model = with_analyte(head=HEAD, leverage=Leverage(probes=(SCORE,), gauges=(SCORE,), limit=2))
    for each in (model, decode_model(encode_model(model), "saved")):
        assert (each.id, each.predictors["fat"]) == ("acda003becf6", "418d639ebb85")


class GrownTerm(Term, frozen=True, kw_only=True):
    power: float = 1.0


class GrownAnalyte(Analyte, frozen=True, kw_only=True):
    extras: tuple[Term, ...] = ()


class GrownModel(Model, frozen=True, kw_only=True):
    probe: str = ""


def grown(power=1, extras=(), probe=""):
    model = plain_model()
    [fat] = model.analytes
    term = GrownTerm(**asdict(fat.terms[0]), power=power)
    analyte = GrownAnalyte(**asdict(fat) | {"terms": (term,)}, extras=extras)
    return GrownModel(**asdict(model) | {"analytes": (analyte,)}, probe=probe)


def test_a_new_field_counts_only_once_it_is_used():
    plain = plain_model()
    assert (grown().id, grown().predictors) == (plain.id, plain.predictors)
    models = [plain, grown(power=2), grown(extras=plain.analytes[0].terms), grown(probe="left")]
    assert len({model.id for model in models}) == 4
    assert [model.predictors == plain.predictors for model in models] == [True, False, False, True]


def test_a_file_that_is_edited_by_hand_gets_a_new_id():
    document = json.loads(SAMPLE)
    document["model"]["screening"]["roughness"][3] += 1e-9
    assert decode_model(json.dumps(document).encode(), "edited").id != "edf8c071219e"


@pytest.mark.parametrize(
    "changed",
    [
        with_analyte(name="lipid", low=0, high=50, error=2, error_samples=9, interval=5),
        replace(plain_model(), screening=None, quantity="reflectance", axis_unit=""),
        replace(plain_model(), provenance=Provenance(no_good=("fat",))),
        plain_model(names=("fat", "protein")),
        with_analyte(terms=(Term(channels=(0,), coefficients=(100 + 1e-10,)),)),
        with_analyte(leverage=Leverage(probes=(SCORE,), limit=2)),
    ],
)
def test_a_predictor_outlives_what_has_no_part_in_its_number(changed):
    assert changed.predictors[changed.names[0]] == plain_model().predictors["fat"]


@pytest.mark.parametrize(
    "changed",
    [
        with_analyte(unit="g/kg"),
        with_analyte(head=HEAD),
        with_analyte(intercept=1e-9),
        with_analyte(terms=(Term(channels=(1,), coefficients=(100.0,)),)),
        with_analyte(curve=Curve(centre=20, quadratic=0.01, low=10, high=40)),
        replace(plain_model(), axis=(1001.0, 1100.0, 1200.0, 1300.0)),
    ],
)
def test_whatever_decides_the_number_makes_another_predictor(changed):
    assert changed.predictors != plain_model().predictors
