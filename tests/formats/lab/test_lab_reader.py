from datetime import UTC, datetime
from pathlib import Path

import pytest

from nirstream.errors import InputError
from nirstream.formats.lab.records import LabRow
from nirstream.monitor.lab.analytes import LabAnalyte

CASES = Path(__file__).parent / "cases"
# 08:15 in Berlin.
TAKEN = datetime(2026, 12, 3, 7, 15, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("name", "samples"),
    [
        ("utc", [("W17", TAKEN + 3600, 11.5)]),
        ("unit_row", [("W17", TAKEN, 11.5)]),
        ("two_ids", [("W17", TAKEN, 11.5), ("W18", TAKEN + 3600, 12.5)]),
        ("long", [("W17", TAKEN, 11.5)]),
        ("duplicates", [("W17", TAKEN, 11.6)]),
        ("zone_name", [("W17", TAKEN, 11.5)]),
    ],
)
def test_reads_exports_as_labs_write_them(read, name, samples):
    rows = read(CASES / f"lab_{name}.csv").rows
    assert [(row.sample_id, row.time, row.values["fat"]) for row in rows] == samples


def test_dry_matter_is_another_unit(read):
    with pytest.raises(InputError, match=r"row 2, column Fat \(% DM\): % DM is another unit than"):
        read(CASES / "lab_dry_basis.csv")


def test_reports_what_is_no_value_and_what_is_no_analyte(read):
    lab = read(
        "LIMS export\n\nSample No.;Received;Sampling date;Sampling time;FAT [%];Water;Ash;Who\n"
        "S1;04.12.2026 09:00;03.12.2026;08:15;22,5;<0,1;1,2;AB\n"
        "S2;04.12.2026 09:00;soon;;NA;\n"
    )
    assert lab.rows == (LabRow(4, "S1", TAKEN, 60, None, {"fat": 22.5}),)
    ends = ["'NA' in row 5", "'<0,1' in row 4", "no column for density", "analyte matches: Ash"]
    assert all(note.endswith(end) for note, end in zip(lab.notes, ends, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        # LabWare
        "SAMPLE_NUMBER,TEXT_ID,SAMPLED_DATE,ANALYSIS,NAME,ENTRY,FORMATTED_ENTRY,UNITS,STATUS\n"
        "881,W17,2026-12-03 08:15:00,FAT_SOX,Sample weight,5.012,5.01,G,A\n"
        "881,W17,2026-12-03 08:15:00,FAT_SOX,Fat,11.4987,11.5,PCT,A\n"
        "881,W17,2026-12-03 08:15:00,FAT_SOX,Fat,12.1,12.1,PCT,X\n"
        "881,W17,2026-12-03 08:15:00,FAT_NIR,Fat,11.9,11.9,PCT,A\n"
        "881,W17,2026-12-03 08:15:00,DENS_D4052,At 15 C,0.8351,0.8351,G_PER_ML,A\n",
        # SampleManager
        "ID_NUMERIC,ID_TEXT,SAMPLED_DATE,ANALYSIS,COMPONENT_NAME,RESULT_TEXT,RESULT_VALUE,UNITS\n"
        "881,W17, 3-DEC-2026 08:15:00.00,PROX,Fat,11.5,11.5,% m/m\n"
        "881,W17, 3-DEC-2026 08:15:00.00,PROX,Moisture,<0.1,0.1,% m/m\n"
        "881,W17, 3-DEC-2026 08:15:00.00,DENS,Density,835.1,835.1,kg/m³\n",
        # STARLIMS
        "ORDNO,SAMPDATE,TESTNO,ANALYTE,NUMRES,FINAL,UNITS\n"
        "W17,2026-12-03 08:15,Proximates,Fat,114.9,115,g/kg\n"
        "W17,2026-12-03 08:15,Physical,Density,835.1,835.1,kg/m3\n",
        "Proben-Nr.;Probenahme;Parameter;Messwert;Einheit\n"
        "W17;03.12.2026 08:15;Fett;11,5;g/100 g\nW17;03.12.2026 08:15;dens_d4052;0,8351;g/cm³\n",
        "N° échantillon;Date de prélèvement;Paramètre;Résultat;Unité\n"
        "W17;3 déc. 2026 08:15;Fat;11,5;%\nw17;;Density;835,1;-\n",
        "Sample,Sampled,Test,Result\nW17,2026-12-03 08:15,Fat (g/kg),115\n,,Density,835.1 kg/m3\n",
        "ID,Sample,Sampled,Unit,What,Sign,Value,UoM,Result\n"
        "1,W17,2026-12-03 08:15,CDU1,Fat,,11.5,%,pass\n"
        "2,W17,2026-12-03 08:15,CDU1,Water,<,0.1,%,pass\n"
        "3,W17,2026-12-03 08:15,CDU1,Density,=,835.1,kg/m3,pass\n",
        "Sample,Sampled,Test,Result 1,Result 2\n"
        "W17,2026-12-03 08:15,Fat,11.4,11.6\nW17,2026-12-03 08:15,Density,835.1,\n",
        "Sample,Sampled,Test,Result,Unit,Basis\nW17,2026-12-03 08:15,Fat,11.5,%,as is\n"
        "W17,2026-12-03 08:15,Fat,31.5,%,dry\nW17,2026-12-03 08:15,Density,835.1,kg/m3,\n",
        "Report,Daily,Printed,Monday,Page,One,By,AB\n"
        "Sample,Sampled,% Fat,DENS_D4052\nMethod,,ISO 1443,D4052\nUnit,,,g/ml\nMax,,20,0.9\n"
        "W17,2026-12-03 08:15,11.5,0.8351\nMean,,11.5,0.8351\nSD,,0,0\n",
        ",,Fat,Density\nSample,Sampled,g/kg,kg/m3\nW17,2026-12-03 08:15,115,835.1\n",
        ",,g/kg,kg/l\nSample,Sampled,Fat,Density\nW17,2026-12-03 08:15,115,0.8351\n",
        "Sample,Sampled,Fat,Unit,Density,Unit\nW17,2026-12-03 08:15,115,g/kg,0.8351,g/ml\n",
        "Sample,Sampled,Unit,Fat,Density,Fat unit\nW17,2026-12-03 08:15,CDU1,115,835.1,g/kg\n",
        "Sample,Sampled,Fat 1 (%),Fat 2 (%),Fat (% DM),Fat (NIR),Fat SD,Density\n"
        "W17,2026-12-03 08:15,11.4,11.6,31.5,12,0.1,835.1\n",
    ],
)
def test_every_layout_gives_the_same_sample(read, text):
    [row] = read(text).rows
    assert (row.sample_id, row.time) == ("W17", TAKEN)
    assert row.values == {"fat": 11.5, "density": 835.1}


@pytest.mark.parametrize(
    "text",
    [
        *(
            f'id,"{header}"\nA,115\n'
            for header in ("Fat g/kg", "fat_g_per_kg", "Fat, g/kg", "Fat in g/kg", "Fat / g kg-1")
        ),
        "id,Fat (% (m/m))\nA,11.5\n",
        "id,Fat (as is)\nA,11.5\n",
        "id,Fat\n,g/100g\nA,11.4\nid,Fat\n,g/100g\nA,11.6\n",
        "Time zone: UTC\n,g/kg\nid,Fat\nA,115\n",
        "id,Fat (% of sample),Unit,Basis\nA,11.5,Line 1/2,daily\n",
        "Type,Sample,Fat\nSample,A,11.5\n",
        "id,Test,Test No,Result\nA,Fat,71,11.4\nA,Fat,72,11.6\n",
        'id,"Fat\n(g/kg)"\nA,115\n',
        'Title\n"Sample\nID","Fat\n(g/kg)",Who\nA,115,AB\n',
        "id,fat_pct\nA,11.5\n",
        "id,Fat\nA,115 g/kg\n",
        "Unit: g/kg\nid,Fat\nA,115\n",
        "id,Fat\n,[g/100g]\nA,11.5\n",
        "id,Test,Result (g/kg)\nA,Fat,115\n",
    ],
)
def test_a_unit_counts_wherever_it_stands(values, text):
    assert values(text) == {"A": {"fat": 11.5}}


def test_a_percent_sign_in_a_cell_is_its_unit_unless_another_percentage_is_meant(values):
    text = "id,fat\nA,11.5%\n"
    assert values(text, analytes=[LabAnalyte("fat", "g/kg")]) == {"A": {"fat": 115}}
    assert values(text, analytes=[LabAnalyte("fat", "% DM")]) == {"A": {"fat": 11.5}}


def test_a_labs_own_name_does_not_hide_its_unit(values):
    analytes = [LabAnalyte("fat", "%", ["Lipid (g/kg)", "Fat (Soxhlet)"])]
    assert values("id,Lipid (g/kg)\nA,115\n", analytes=analytes) == {"A": {"fat": 11.5}}
    assert values("id,Fat (Soxhlet)\nA,11.5\n", analytes=analytes) == {"A": {"fat": 11.5}}


def test_a_model_without_a_unit_takes_one_unit_as_it_is(read):
    text, analytes = "id,test,value,unit\nA,fat,115,g/kg\n", [LabAnalyte("fat")]
    lab = read(text, analytes=analytes)
    assert lab.rows[0].values == {"fat": 115}
    assert "fat is taken as it stands, in g/kg" in lab.notes[0]
    with pytest.raises(InputError, match="has fat in g/kg, %, and the line has no one unit"):
        read(text + "B,fat,11.5,%\n", analytes=analytes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,Fat (%) DM\nA,31\n", "% DM is another unit"),
        ("id,Fat (%)\n,DM\nA,31\n", "% DM is another unit"),
        ("id,Fat\n,g/l\nA,31\n", "g/l is another unit"),
        ("id,Fat (Soxhlet)\nA,31\n", "If that is no unit, add 'Fat .Soxhlet.' to"),
        ("id,Fat (%),Unit\nA,31,g/kg\n", "row 2, column Fat .%. is stated both in % and in g/kg"),
        ("id,test,value,unit\nA,fat,11,%\nB,fat,31,% DM\n", "row 3, test fat: % DM is another"),
        ("id,Fat,Fat\nA,11,12\n", "could each be fat"),
        ("id,Ash\nA,1\n", "no column for fat, water, density, only id, Ash"),
        ("id,Omega,Fat 3\nA,1,2\n", "no column for fat"),
        ("id,test,value\nA,Ash,1\n", "no test for fat, water, density, only Ash"),
        ("id,test,value,result\nA,fat,1,2\n", "could each hold the results"),
        ("id,test,component,value\nA,fat,Weight,5\nB,fat,Content,11\n", "both 'Weight' and"),
        ("id,test,method,value\nA,fat,NIR,11\nA,fat,Soxhlet,11.2\n", "method NIR and Soxhlet"),
        ("line,id,fat\n1,A,11\n2,A,11.2\n", "the line 1 and 2, so these are no duplicates"),
        ("id,fat,water\nA,11,60\nid,water,fat\nB,60,11\n", "row 3 is a second header"),
        ("id,fat\n,%\nA,11\nid,fat\n,g/kg\nB,110\n", "row 4 is a second header"),
        ("id,fat\nA,11\n,g/kg\nB,110\n", "row 3, column fat: the unit g/kg stands among"),
        (",dry matter\nid,Fat (%)\nA,31\n", "% dry matter is another unit"),
        ("id,Fat DM\nA,31\n", "% DM is another unit"),
        ("id,test,value\nA,fat,11\n,fat,11.2\n", "row 3 has neither"),
        ("id,test,value\nA,fat,11\nA,water,60\nB,fat,12\n,water,61\n", "row 5 has neither"),
        ("id,fat\n2.02612E+11,11\n", "a spreadsheet has rounded the sample id"),
        ("id,fat\nA,1e40\n", "too large"),
    ],
)
def test_what_could_be_read_two_ways_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "ID,Sample,fat\n1043,W17,1\n",
        "Sample No,Sample,fat\n1,W17,1\n",
        "Sample name,Sample ID,fat\nBeef 20,W17,1\n",
        "ID,Sample,fat\nW17,Beef,1\n",
        "Sample,Lab ID,fat\nW17,L881,1\n",
        "Nr.,Probennummer,fat\n1,W17,1\n",
    ],
)
def test_the_samples_id_wins_over_a_counter_a_key_or_a_description(values, text):
    assert list(values(text)) == ["W17"]


def test_rows_are_picked_before_anything_is_judged(read):
    text = (
        "Line,Sample,Sampled,Test,Result,Unit\n"
        "1,W17,03/12/2026 08:15,Fat,11.5,%\n"
        "1,W17,03/12/2026 08:15,Ash,1.5,%\n"
        "2,W17,13/12/2026 08:15,Fat,1..5,g/l\n"
        "3,,never,Salt,2,%\n"
    )
    for rows in (["line=1"], ["Line!=2,3"]):
        lab = read(text, rows=rows)
        assert lab.rows == (LabRow(2, "W17", TAKEN, 60, None, {"fat": 11.5}),)
        assert lab.notes[-1].endswith("no analyte matches: Ash")


def test_rows_with_no_line_or_no_time_are_named(read):
    text = "Line,Sample,Sampled,Fat\n1,A,2026-12-03 08:15,11\n,B,,12\n1,C,,13\n"
    *_, no_line, no_time = read(text, rows=["Line=1"]).notes
    assert no_line.endswith("left out for an empty Line: row 3")
    assert no_time.endswith("pair by their id alone: row 4")


def test_a_name_belongs_to_one_analyte(read):
    with pytest.raises(InputError, match="FAT is a name of both fat and oil"):
        read("id,fat\nA,1\n", analytes=[LabAnalyte("fat"), LabAnalyte("oil", "", ["FAT"])])


def test_rare_symbols_in_utf_8_need_no_byte_order_mark(values):
    assert values("id,H₂O\nS№1,2\n", analytes=[LabAnalyte("H₂O")]) == {"S№1": {"H₂O": 2}}
