"""A table as people save it gives the sums of a clean one, or a reply that names the cause."""

import csv
import datetime
import io
import random
from decimal import Decimal

import openpyxl
import pytest
import samples
from support import write

from stackroom import RequestError

PAYEES = ["Grocer", "Total Wine", "Fuel, Oil & Co", 'The "Old" Inn', "Bäckerei"]


def rows_of(reply):
    lines = [line for line in reply.split("\n") if line.startswith("|")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines[1:]]


@pytest.fixture
def ask(folder, open_library):
    def ask(content, sql, name="a.csv"):
        return open_library(write(folder, {name: content})).read(name, sql=sql)

    return ask


def as_written(amount, style):
    mark, between, currency, minus = style
    digits = f"{abs(amount):,.2f}".translate(str.maketrans({",": between, ".": mark}))
    return minus.format(currency.format(digits)) if amount < 0 else currency.format(digits)


def saved_table(rng, records):
    """The rows of cells that a person might save."""
    mark, between = rng.choice([".,", (".", ""), ".'", ",.", (",", ""), ", ", ",\u202f"])
    currency = rng.choice(["{}", "${}", "{} €", "€{}", "CHF {}", "{}\xa0kr"])
    style = mark, between, currency, rng.choice(["-{}", "({})", "{}-", "−{}"])
    day = rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%d %b %Y", "%b %d, %Y"])
    header = ["Date", "Payee", "Amount"]
    top = rng.choice([[], [["Statement"], []], [["Account", "4410"], ["Owner", "Ann"], []]])
    label = rng.choice(["Total", "Summe", "TOTAL:", "Grand total", "", "Yhteenveto"])
    has_subtotals = rng.random() < 0.3
    rows, since = [*top, header], []
    for at, (date, payee, amount) in enumerate(records):
        rows.append([date.strftime(day), payee, as_written(amount, style)])
        since.append(amount)
        if has_subtotals and at % 7 == 6:
            rows.append(["", "Subtotal", as_written(sum(since), style)])
            since = []
        rows += [[]] * (rng.random() < 0.05)
    if rng.random() < 0.6:
        total = as_written(sum(amount for *_, amount in records), style)
        rows.append([*rng.choice([[label, ""], ["", label]]), total])
    return rows + rng.choice([[], [[], ["Printed by the bank"]]])


def as_file(rng, rows):
    kind = rng.choice(["csv", "csv", "xlsx", "md", "html"])
    filled = [
        row + [""] * (3 - len(row)) for row in rows[rows.index(["Date", "Payee", "Amount"]) :]
    ]
    if kind == "csv":
        text = io.StringIO()
        csv.writer(text, delimiter=rng.choice(",;\t")).writerows(rows)
        return kind, text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    if kind == "md":
        lines = [f"| {' | '.join(row)} |" for row in filled]
        return kind, "\n".join(["# Money", "", lines[0], "|-|-|-|", *lines[1:]])
    if kind == "html":
        cells = ("".join(f"<td>{cell}</td>" for cell in row) for row in filled)
        return kind, f"<meta charset=utf-8><table>{''.join(f'<tr>{c}' for c in cells)}</table>"
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return kind, workbook(book)


def workbook(book):
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def test_generated_tables_give_the_sums_of_the_numbers_that_they_were_made_from(
    folder, open_library
):
    made = {}
    for seed in range(150):
        rng = random.Random(seed)
        records = [
            (
                datetime.date(2025, rng.randint(1, 4), 28 if at == 0 else rng.randint(1, 28)),
                rng.choice(PAYEES),
                Decimal(rng.randint(-500_000, 300_000)) / 100,
            )
            for at in range(rng.randint(3, 40))
        ]
        kind, content = as_file(rng, saved_table(rng, records))
        write(folder, {f"{seed}.{kind}": content})
        made[f"{seed}.{kind}"] = records
    library = open_library(folder)
    march = "sum(Amount) filter (where Date like '2025-03%' and Payee = 'Total Wine')"
    for name, records in made.items():
        reply = library.read(name, sql=f"select count(*), sum(Amount), {march} from t")
        ((count, total, part),) = rows_of(reply)
        in_march = [a for day, payee, a in records if (day.month, payee) == (3, "Total Wine")]
        assert int(count) == len(records), reply
        assert Decimal(total) == sum(amount for *_, amount in records), reply
        assert Decimal(part or 0) == sum(in_march), reply


@pytest.mark.parametrize(
    ("table", "total", "note"),
    [
        ("item,n\na,0.1\nb,0.2\nc,-0.3\n", "0", ""),
        ('item,n\na,"1,200"\nb,950\n', "2150", "with a point as the decimal mark"),
        ("item;n\na;1.200\nb;950\n", "2150", "with a comma as the decimal mark"),
        ("item;n;tax\na;1.234;0,5\nb;2.345;1,25\n", "3579", "with a comma"),
        ("item;n\na;1.234\nb;2.345\n", "", "n is ambiguous"),
        ("item;n\na;12.50\nb;7,25\nc;1.234\n", "", "n is ambiguous"),
        ("item;n\na;12,-\nb;Fr. 3,50\nc;-\n", "15.5", ""),
        ("item,n\na,5\nb,about 7\nc,6\n", "11", "'about 7' in row 3"),
        ("item,n\na,１，２３４．５\nb,\u200e6\n", "1240.5", ""),
        ("item,n\n,EUR\na,5\nb,6\n", "11", "remarks or repeats of the header (row 2)"),
        ("item,n\na,$5\nb,€6\n", "", "mixes $, €"),
        ("item,n\na,5 EUR\nb,€6\nc,1\n", "12", ""),
        ("item;n\na;5 kr\nb;6 Kr.\n", "11", ""),
        ("item,n\nTotal,30\na,10\nb,20\n", "30", "totals (row 2)"),
        ("item,n\na,10\nb,20\nTotal,99\n", "30", "totals (row 4)"),
        ("item,n\nrent,100\nfood,50\nfun,50\nsaved,200\n", "400", ""),
        ("item,n\na,1\nb,2\nitem,n\nc,4\n", "7", "repeats of the header (row 4)"),
        ("day,who,n\n2025-01-02,Total,40\n2025-01-03,Inn,5\n2025-01-04,Total,41\n", "86", "adds"),
        ("item,n\na,1\nb,2,500\nc,3\nd,4\n", "10", "may have shifted: row 3"),
        ('n,item\n1,"a\n2,b\n3,c\n', "1", "not closed"),
    ],
)
def test_a_sum_is_right_or_says_why_not(ask, table, total, note):
    reply = ask(table, "select sum(n) from t")
    assert rows_of(reply) == [[total]] and note in reply


def test_an_ambiguous_column_is_summed_once_its_decimal_mark_is_given(ask):
    sql = "select sum(number(n_text, ',')), sum(number(n_text, '.')) from t"
    assert rows_of(ask("item;n\na;1.234\nb;2.345\n", sql)) == [["3579", "3.579"]]


def test_a_table_without_a_header_keeps_its_first_row(ask):
    reply = ask("2025-01-02,Inn,4.5\n2025-01-03,Inn,5\n", "select sum(c3) from t")
    assert rows_of(reply) == [["9.5"]] and "no header" in reply
    years = ask("Land,2020,2021\nA,1,2\nB,3,4\n", 'select sum("2021") from t', "b.csv")
    assert rows_of(years) == [["6"]]


def test_the_first_row_of_a_table_without_a_header_is_no_more_guessed_at_than_others(ask):
    reply = ask("Inn;1.234\nShop;5\nBar;7\n", "select sum(c2) from t")
    assert rows_of(reply) == [[""]] and "c2 is ambiguous" in reply
    reply = ask("03/04/2025,1\n05/05/2025,2\n", "select c1 from t", "b.csv")
    assert rows_of(reply) == [["03/04/2025"], ["05/05/2025"]] and "c1 is ambiguous" in reply


def test_a_column_of_two_currencies_is_summed_one_at_a_time(ask):
    sql = "select sum(number(n_text, '.')) from t where n_text like '$%'"
    assert rows_of(ask("item,n\na,$5\nb,€6\nc,$2.50\n", sql)) == [["7.5"]]


def test_dates_stay_as_written_unless_the_column_settles_their_order(ask):
    reply = ask("day,n\n03/04/2025,1\n05/06/2025,2\n", "select day from t")
    assert rows_of(reply) == [["03/04/2025"], ["05/06/2025"]] and "day is ambiguous" in reply
    reply = ask("day,n\n03/04/2025 1:05 PM,1\n05/16/2025,2\n", "select day from t", "b.csv")
    assert rows_of(reply) == [["2025-03-04 13:05"], ["2025-05-16"]]


def test_codes_stay_text_and_text_is_not_added_up(ask):
    table = "zip,weight\n01234,12 kg\n99001,3 kg\n"
    assert rows_of(ask(table, "select zip from t")) == [["01234"], ["99001"]]
    with pytest.raises(RequestError, match="'12 kg' cannot be added up"):
        ask(table, "select sum(weight) from t")


def test_a_workbook_is_summed_by_its_values_and_not_as_they_are_rounded(ask):
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet('Q1 "x"; drop')
    for row in [["Costs"], [], ["a b", "A B", "rate"], [1.4, 1200, 0.125], [1.4, 3400, 0.25]]:
        sheet.append(row)
    for cells in sheet["A4:C5"]:
        for cell, code in zip(cells, ["0", "#,##0", "0%"], strict=True):
            cell.number_format = code
    sql = 'select sum("a b"), sum("A B_2"), sum(rate), min(_row) from "Q1 ""x""; drop"'
    assert rows_of(ask(workbook(book), sql, "a.xlsx")) == [["2.8", "4600", "37.5", "4"]]


def test_the_tables_of_a_note_and_of_word_are_numbered(ask):
    note = "| a |\n|---|\n| 1 |\n\ntext\n\n| b | c |\n|:-:|-|\n| **2** | x \\| y |\n"
    reply = ask(note, "select a + b, c, t2._row from t1, t2", "a.md")
    assert rows_of(reply) == [["3", "x ¦ y", "9"]]
    assert rows_of(ask(samples.docx(), "select Room, Rent * 2 from t", "a.docx")) == [
        ["okapi", "18"]
    ]


def test_a_large_file_is_summed_whole_and_anew_after_an_edit(folder, open_library):
    rows = "".join(f'{n},"two\nlines",1.5\n' for n in range(40_000))
    library = open_library(write(folder, {"a.csv": f"Title\nid,what,n\n{rows}"}), index=False)
    library.catch_up(wait=0)
    sql = "select sum(n), max(_row) from t"
    assert rows_of(library.read("a.csv", sql=sql)) == [["60000", "80001"]]
    write(folder, {"a.csv": f"Title\nid,what,n\n{rows}7,x,2"})
    assert rows_of(library.read("a.csv", sql=sql)) == [["60002", "80003"]]
