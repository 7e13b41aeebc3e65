import openpyxl
import pytest
import xlwt

from nirstream.errors import InputError
from nirstream.formats.table import read_table

SPECTRA = [["id", "fat", 1100, 1102.5], [7, 22.5, 0.123456789012345, 0.5], ["b", "8,25", "0,3", 1]]
LAB = [["id", "oil"], [7, 3.5]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


def test_finds_the_table_behind_a_cover_sheet_and_a_title(tmp_path):
    rows = [["Scans"], [], *([None, *row] for row in SPECTRA)]
    table = read_table(workbook(tmp_path, cover=[["Read me"]], empty=[], lab=LAB, scans=rows))
    assert list(table.ids) == ["7", "b"]
    assert table.spectra.tolist() == [[0.123456789012345, 0.5], [0.3, 1]]
    assert table.numbers("fat").tolist() == [22.5, 8.25]
    assert table.rows.tolist() == [4, 5]


def test_reference_values_come_from_the_sheet_without_spectra(tmp_path):
    table = read_table(workbook(tmp_path, scans=SPECTRA, lab=LAB), spectra=False)
    assert table.numbers("oil").tolist() == [3.5]


@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_a_percentage_reads_as_it_is_shown(tmp_path, suffix):
    cells = [(0.225, "0.0%"), (0.07, "0%"), (1, "0.00%"), (8.5, '0.0" %"'), (9.5, r"0.0\%")]
    new, old = openpyxl.Workbook(), xlwt.Workbook()
    sheet = old.add_sheet("lab")
    for row, (value, code) in enumerate([("fat", "General"), *cells], 2):
        for column, content, shown in ((1, f"s{row}" if row > 2 else "id", "0%"), (2, value, code)):
            new.active.cell(row + 1, column + 1, content).number_format = shown
            sheet.write(row, column, content, xlwt.easyxf(num_format_str=shown))
    {"xlsx": new, "xls": old}[suffix].save(path := tmp_path / f"lab.{suffix}")
    assert read_table(path, spectra=False).numbers("fat").tolist() == [22.5, 7, 100, 8.5, 9.5]


def test_a_fraction_among_percentages_is_refused(tmp_path):
    path = workbook(tmp_path, lab=[["id", "fat"], ["a", 0.225], ["b", 0.3]])
    book = openpyxl.load_workbook(path)
    book.active["B2"].number_format = "0.0%"
    book.save(path)
    with pytest.raises(InputError, match=r"row 3, column fat: .* could be 0\.3% or 30%"):
        read_table(path, spectra=False).numbers("fat")


def test_two_sheets_of_spectra_need_a_choice(tmp_path):
    path = workbook(tmp_path, old=SPECTRA, new=SPECTRA[:2])
    with pytest.raises(InputError, match="old, new each hold spectra"):
        read_table(path)
    with pytest.raises(InputError, match="no sheet 'next', only old, new"):
        read_table(path, sheet="next")
    assert len(read_table(path, sheet="NEW")) == 1


def test_one_far_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "id", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="over the limit of 20,000,000 cells"):
        read_table(tmp_path / "far.xlsx")


def test_a_far_cell_that_is_only_formatted_does_not_count(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path, scans=SPECTRA))
    book.active["XFD1048576"].number_format = "0%"
    book.save(path)
    assert list(read_table(path).ids) == ["7", "b"]


def test_a_sheet_may_hold_an_instruments_export(tmp_path):
    rows = [["Scans", 8], [], ["nm", "%R"], *([1100 + 2 * n, 40 + n] for n in range(9))]
    table = read_table(workbook(tmp_path, lab=LAB, scan=rows))
    assert (table.ids, table.quantity) == (["book"], "reflectance_percent")
    assert table.spectra.tolist() == [list(range(40, 49))]


def test_a_cut_workbook_is_refused(tmp_path):
    path = workbook(tmp_path, scans=SPECTRA)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="not a readable workbook"):
        read_table(path)
