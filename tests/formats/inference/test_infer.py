"""`format infer` on files of every sort. Each test reads the sample with the format that was printed."""

import gzip
import io
import json
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

from dcnios.compiler.load import load_format
from dcnios.compiler.named_formats import NAMED_FORMATS
from dcnios.inference.infer import inferred
from dcnios.inference.sample import NoFormat

SAMPLES = Path(__file__).with_name("samples")


def infer_and_read(folder, content, name="sample.txt", sheet=None, keeps_odd_rows=False):
    """Return the format's text on one line, and the fields of each record."""
    sample = folder / name
    sample.write_bytes(content.encode() if isinstance(content, str) else content)
    with inferred(sample, sheet, keeps_odd_rows) as found:
        saved = folder / f"format{found.draft.suffix}"
        saved.write_text(found.text, encoding="utf-8")
        batches = found.sample.batches(load_format(saved).codec("read"))
        records = [fields for batch in batches for _, body in batch for fields in body.values()]
    return " ".join(word for word in found.text.split() if word != "#"), records


@pytest.mark.parametrize(
    ("cells", "values", "comment"),
    [
        (["7", "-12", ""], [7, -12, None], None),
        (["1,50", "1.200,25"], [Decimal("1.50"), Decimal("1200.25")], None),
        (["1,200,300", "4,000,000"], [1200300, 4000000], None),
        (["1\xa0200,5", "(3,5)", "2,0-"], [Decimal("1200.5"), Decimal("-3.5"), Decimal("-2.0")], None),
        (["\u22123.10", "7.25"], [Decimal("-3.10"), Decimal("7.25")], None),
        (["0,125", "1,250"], [Decimal("0.125"), Decimal("1.250")], None),
        (["1.234", "2.500"], [Decimal("1.234"), Decimal("2.500")], "Guess: "),
        (["5", "NA"], [5, None], "Guess: these stand for a missing value"),
        (["TRUE", "false"], [True, False], None),
        (["13/01/2024", "02/01/2024"], ["2024-01-13", "2024-01-02"], None),
        (["1/13/2024", "1/2/2024"], ["2024-01-13", "2024-01-02"], None),
        (["03/01/2024", "03/02/2024"], ["2024-03-01", "2024-03-02"], "Guess: the month comes first"),
        (["5 Mar 2024", "17 Apr 2024"], ["2024-03-05", "2024-04-17"], None),
        (["20240315", "20231201"], ["2024-03-15", "2023-12-01"], "is a date and not a number"),
        (["3/15/2024 1:05 PM"], ["2024-03-15T13:05:00Z"], "Guess: the times are in UTC"),
        (["2024-03-15T09:30:00.25+01:00"], ["2024-03-15T09:30:00.25+01:00"], None),
        (["1067", "01067"], None, "leading zero"),
        (["+34600111222", "+4930123"], None, "plus sign"),
        (["4000123412341234567", "12"], None, "identifiers"),
        (["1,234", "12"], None, "decimal point or a separator of thousands"),
        (["12E3", "7E1"], None, None),
        (["1.2.10", "1.3.11"], None, None),
        (["10.0.12.100", "192.168.1.1"], None, None),
        (["15/03/45", "16/03/51"], None, None),
        (["05/03/2021", "05/03/2021"], None, "dd/MM/yyyy and MM/dd/yyyy fit equally well"),
        (["Y", "N"], None, None),
    ],
)
def test_a_column_has_a_type_only_if_no_cell_loses_by_it(tmp_path, cells, values, comment):
    rows = "".join(f"{number}\t{cell}\n" for number, cell in enumerate(cells))
    text, records = infer_and_read(tmp_path, f"row\tcell\n{rows}")
    assert [each["cell"] for each in records] == (values or cells)
    assert comment in text if comment else "Guess" not in text.partition("columns:")[2]


def test_the_last_row_of_a_large_sample_counts_as_much_as_the_first(tmp_path):
    rows = "".join(f"{n},{n},01/02/2024,oak\n" for n in range(20_000))
    content = f"a,b,day,tree\n{rows}007,0.5,01/13/2024,érable\n".encode("cp1252")
    _, records = infer_and_read(tmp_path, content)
    assert records[1] == {"a": "1", "b": 1, "day": "2024-01-02", "tree": "oak"}
    assert records[-1] == {"a": "007", "b": Decimal("0.5"), "day": "2024-01-13", "tree": "érable"}


def test_one_column_settles_another(tmp_path):
    content = "due;paid;net;gross\n03/01/2024;13/01/2024;1.234;1.500,25\n03/02/2024;14/01/2024;7;8,00\n"
    assert infer_and_read(tmp_path, content)[1][0] == {
        **{"due": "2024-01-03", "paid": "2024-01-13"},
        **{"net": 1234, "gross": Decimal("1500.25")},
    }


def test_namibia_is_not_null(tmp_path):
    _, records = infer_and_read(tmp_path, "country,size,rank\nNA,NA,1\nZA,5,2\n")
    assert records[0] == {"country": "NA", "size": "NA", "rank": 1}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Müller", "Straße", "5 €"]),
        ("cp1252", ["Peña", "Málaga"]),
        ("cp1250", ["Částka", "Dvořák", "Plzeň"]),
        ("cp1250", ["Łódź", "Gdańsk", "Świętokrzyska"]),
        ("iso8859_2", ["Łódź", "Gdańsk", "Świętokrzyska"]),
        ("cp1254", ["Şanlıurfa", "Iğdır"]),
        ("cp1251", ["Москва", "Оплата по договору", "Перевод на счет"]),
        ("cp932", ["東京都の支店", "お振込み手数料", "ありがとうございます"]),
        ("utf-16", ["Müller", "東京"]),
        ("utf-16-le", ["Müller", "Straße"]),
        ("utf-8-sig", ["Müller", "東京"]),
    ],
)
def test_encodings(tmp_path, encoding, words):
    content = "number;word\r\n" + "".join(f"{n};{word}\r\n" for n, word in enumerate(words))
    text, records = infer_and_read(tmp_path, content.encode(encoding))
    assert [each["word"] for each in records] == words
    assert ("does not name its encoding" in text) == (encoding not in ("utf-16", "utf-8-sig"))


ROWS = "oak,4\nelm,5\nash,6\n"
TREES = [{"tree": "oak", "size": 4}, {"tree": "elm", "size": 5}, {"tree": "ash", "size": 6}]


@pytest.mark.parametrize(
    ("content", "comment"),
    [
        (f"Trees of the park\n\ntree,size\n{ROWS}", 'line 1: "Trees of the park"'),
        (f"Park,North,2024\ntree,size\n{ROWS}", 'line 1: "Park North 2024"'),
        (f"tree,size\n{ROWS}Total,15\n\nSource: our survey\n", "Guess: every file ends with 2 rows"),
        (f"sep=;\ntree;size\n{ROWS.replace(',', ';')}", "separator: ;"),
        (f"tree~size\n{ROWS.replace(',', '~')}", "Guess: this separator"),
        (f"tree||size\n{ROWS.replace(',', '||')}", "separator: '||'"),
        ("'tree','size'\n'oak',4\n'elm',5\n'ash',6\n", "quote:"),
    ],
)
def test_titles_totals_and_dialects(tmp_path, content, comment):
    text, records = infer_and_read(tmp_path, content)
    assert records == TREES
    assert comment in text


@pytest.mark.parametrize(
    ("content", "last"),
    [
        (ROWS, {"column_1": "ash", "column_2": 6}),
        (f"tree,size\n,(cm)\n{ROWS}", {"tree": "ash", "size (cm)": 6}),
        (f"tree,size\n{ROWS}yew,\n", {"tree": "yew", "size": None}),
        (f"tree,size\n{ROWS}yew\n", {"tree": "yew", "size": None}),
        ('tree,size\n"a \\"yew\\"",7\n', {"tree": 'a "yew"', "size": 7}),
        ('size\ttree\n4\toak\n7\t"big" yew\n', {"size": 7, "tree": '"big" yew'}),
        ("tree,size,age\noak,4,70\nTotal,4,70\n", {"tree": "oak", "size": 4, "age": 70}),
        ("a,b,c,d\n" + "x,1,2,y\n" * 3 + ",nil,null,\n", {"a": "", "b": "nil", "c": None, "d": ""}),
        (
            "Id,Oak,,Elm,\n,old,new,old,new\n1,2,3,4,5\n6,7,8,9,10\n11,12,13,14,15\n",
            {"Id": 11, "Oak old": 12, "Oak new": 13, "Elm old": 14, "Elm new": 15},
        ),
        (
            "Bank: 7,Branch: 9,\nBalance,,+5\nday,text,sum\n" + "2024-03-15,rent,4\n" * 4,
            {"day": "2024-03-15", "text": "rent", "sum": 4},
        ),
        ('tree,size\n"oak"\t,4\n', {"tree": "oak", "size": 4}),
        (
            "Town,Area,Men,Women\nGEO2021,KM,M,F\n" + "oak,1,2,3\n" * 4,
            {"Town GEO2021": "oak", "Area KM": 1, "Men M": 2, "Women F": 3},
        ),
        ("a,b,c\n" + "oak,x,1\n" * 3 + "TOTAL,TOTAL,3\n", {"a": "oak", "b": "x", "c": 1}),
        (
            ",Oak,,Elm,\nId,old,new,old,new\n" + "1,2,3,4,5\n" * 4,
            {"Id": 1, "Oak old": 2, "Oak new": 3, "Elm old": 4, "Elm new": 5},
        ),
        ("1,oak,4\n2,elm\n3,ash,6\n", {"column_1": 3, "column_2": "ash", "column_3": 6}),
    ],
)
def test_rows_of_data_are_kept(tmp_path, content, last):
    assert infer_and_read(tmp_path, content)[1][-1] == last


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "it is empty"),
        ("a,b\n", "no rows below its first"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3.*expected 2 fields, found 3"),
        ("a,b,c\n1,x,2\n3,broken\nline,4\n5,y,6\n7,z,8\n", "line 3 is cut short"),
        ("a,b\nMüller,Köln\n".encode() + "Jörg,1\n".encode("cp1252"), "UTF-8 in part"),
        ("Dear Sir\nwe have sent the file\nlast week\n", "no common separator"),
        (bytes(range(256)) * 4, "not text"),
        ("01,OAK/\n16,165,paid/\nlate/\n99,4/\n", 'one starts with "late"'),
        ("Gas,,,,\n2001-11-09,,,,\n,,a,,\n,1,2,3,4\n,,,,b\n,c,,,\n", "most columns without a name"),
        ("a,b,c\n1,x,2\n3,y,4\n5,oak", "ends in the middle of line 4"),
        (b"%PDF-1.7\n", "PDF"),
        ("<html><body><p>Log in</p></body></html>", "web page"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><a><b>&e;</b></a>', "entity"),
        ('[{"a": 1}, {"a": ', "not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_refusal_says_why(tmp_path, content, reason):
    with pytest.raises(NoFormat, match=reason):
        infer_and_read(tmp_path, content)


@pytest.mark.parametrize("size", [3, 45_000])
def test_the_path_in_a_json_envelope(tmp_path, size):
    items = [{"id": number, "note": "x" * 90} for number in range(size)]
    text, records = infer_and_read(tmp_path, json.dumps({"ok": True, "result": {"rows": items}}))
    assert "path: result.rows" in text
    assert len(records) == size


def test_a_short_list_of_data_is_preferred_to_its_schema(tmp_path):
    document = {"schema": {"fields": [{"name": "tree"}, {"name": "size"}]}, "data": TREES}
    assert infer_and_read(tmp_path, json.dumps(document))[1] == TREES


def test_json_with_two_tables_is_one_record(tmp_path):
    graph = {"nodes": [{"id": 1}, {"id": 2}], "links": [{"from": 1, "to": 2}]}
    assert infer_and_read(tmp_path, json.dumps(graph))[1] == [graph]


def test_the_xml_record_and_its_arrays(tmp_path):
    orders = '<order id="1"><line>jam</line><line>tea</line></order><order id="2"><line>rye</line></order>'
    text, records = infer_and_read(
        tmp_path, f'<file xmlns="urn:x"><sent>today</sent><all>{orders}</all></file>'
    )
    assert records == [{"@id": "1", "line": ["jam", "tea"]}, {"@id": "2", "line": ["rye"]}]
    assert 'This leaves out "sent"' in text


def workbook(rows=3):
    book = openpyxl.Workbook()
    book.active.append(["Read", "me"])
    book.active.append(["very", "soon"])
    sheet = book.create_sheet("Sales")
    sheet.append(["Day", "Amount", "Zip"])
    for number in range(rows):
        sheet.append([date(2024, 3, 1 + number % 28), 1.125 + number, "01067"])
    sheet.append(["Total", 6.375])
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_the_largest_sheet_or_the_one_that_is_named(tmp_path):
    text, records = infer_and_read(tmp_path, workbook(), "sales.xlsx")
    assert "sheet: Sales" in text and "Day: Date Amount: Decimal" in text
    assert records[2:] == [{"Day": "2024-03-03", "Amount": Decimal("3.125"), "Zip": "01067"}]
    assert infer_and_read(tmp_path, workbook(), "sales.xlsx", "Sheet")[1] == [{"Read": "very", "me": "soon"}]


def test_a_last_record_may_lack_its_line_ending(tmp_path):
    _, records = infer_and_read(tmp_path, "01,OAK,240315/\n16,165,5000,R1/\n16,475,700,R2/\n99,4/")
    assert records[-1] == {"RECORD_TYPE": "99", "COUNT": 4}


def test_digits_that_touch_are_no_count_in_a_file_with_groups(tmp_path):
    lines = ["101 OAK", "5200", *["622 ANA"] * 6, "8200", "9000001000001"]
    text, records = infer_and_read(tmp_path, "".join(f"{each:<20}\n" for each in lines))
    assert "check:" not in text and records[-1]["FIELD_2"] == "000001000001"


@pytest.mark.parametrize(("trailer", "count"), [("T000002000012050", 2), ("T  000026", None)])
def test_a_count_is_a_whole_field(tmp_path, trailer, count):
    _, records = infer_and_read(tmp_path, f"H20240315\nDOAK\nDELM\n{trailer}\n")
    assert records[-1].get("COUNT") == count


def test_cnab_segments_are_record_types(tmp_path):
    tags = ["00000 OAK", "00011 ELM", "0001300001T ANA", "0001300002U 17", "00015 4", "99999 6"]
    text, records = infer_and_read(tmp_path, "".join(f"001{each:<37}\n" for each in tags))
    assert len(records) == 6 and "name = Record3T" in text and "name = Record3U" in text


def test_a_wrong_sheet_is_refused(tmp_path):
    for sheet, reason in (("June", "there is no sheet"), ("a/b", "--sheet is wrong")):
        with pytest.raises(NoFormat, match=reason):
            infer_and_read(tmp_path, workbook(), "sales.xlsx", sheet)


@pytest.mark.parametrize("name", ["parquet", "avro"])
def test_files_with_their_own_schema(tmp_path, name):
    NAMED_FORMATS[name].codec("write").write(
        [[("Row", {"A": each}) for each in TREES]], (file := io.BytesIO()).write
    )
    assert infer_and_read(tmp_path, file.getvalue())[1] == TREES


def archive():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
        file.writestr("README.txt", "Enjoy")
        file.writestr("june/trees.csv.gz", gzip.compress(f"tree,size\n{ROWS}".encode()))
    return packed.getvalue()


def test_it_looks_inside_an_archive(tmp_path):
    text, records = infer_and_read(tmp_path, archive(), "june.zip")
    assert records == TREES
    assert "{action: Unpack}" in text and '1 other file there: "README.txt"' in text


@pytest.mark.parametrize(
    ("name", "count", "place", "values", "check"),
    [
        ("invoices.txt", 5, 1, ["D", "Lee | Sons", Decimal("1250.50"), "2024-03-14", None], "count(Detail)"),
        (
            "readings.dat",
            7,
            2,
            ["D", "001007", "Peña Nieto", Decimal("12.50"), "2024-03-14", "\n"],
            "count(Detail)",
        ),
        ("balances.bai", 9, 5, ["16", 475, 700, 0, "R2", "", "Cheque 4/7", None], "count(Record98) + 2"),
        ("order.x12", 8, 4, ["PO1", 2, 3, "EA", Decimal("0.75"), "", "VP", "A>B"], None),
        ("order.edi", 7, 2, ["NAD", "BY", "", "", "O?'Neil ?+ Sons"], None),
        ("stock.txt", 5, 3, ["Elm, rough", 300, Decimal("11.05"), "\n"], None),
        ("payroll.ach", 10, 4, ["6", "2202100002163328", "0000132422", "EMP2", "CARLA DE LA TORRE"], None),
    ],
)
def test_grammars(tmp_path, name, count, place, values, check):
    text, records = infer_and_read(tmp_path, (SAMPLES / name).read_bytes())
    assert len(records) == count
    assert list(records[place].values())[: len(values)] == values
    assert f"{check} error:" in text if check else "check:" not in text


def test_an_edifact_segment_may_end_in_an_escaped_question_mark(tmp_path):
    content = (SAMPLES / "order.edi").read_text().replace("Sons'", "Sons??'")
    _, records = infer_and_read(tmp_path, content)
    assert len(records) == 7
    assert list(records[2].values()) == ["NAD", "BY", "", "", "O?'Neil ?+ Sons??"]
