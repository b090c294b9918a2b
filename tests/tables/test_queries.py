"""What a query may do, what it says when it fails, and the tables of calendars and folders."""

import pytest
from drawing import cells, drawn_pdf
from support import mailbox, message, served, write
from test_sums import rows_of

from stackroom import RequestError
from stackroom.readers import parser

TABLE = "Payee,Net amount\n" + "".join(f"shop {n},{n}\n" for n in range(500))


@pytest.fixture
def library(folder, open_library):
    return open_library(write(folder, {"a.csv": TABLE}))


@pytest.mark.parametrize(
    "sql",
    [
        "delete from t1",
        "drop table t1",
        "create table u as select 1",
        "attach '{folder}/new.db' as other",
        "vacuum into '{folder}/new.db'",
        "pragma hard_heap_limit = 0",
        "select load_extension('x')",
        "select 1; select 2",
        "select zeroblob(1000000000)",
        "select hex(zeroblob(400000)) || a._row || b._row from t a, t b order by 1",
        "-- nothing",
        "select '\0'",
    ],
)
def test_it_can_only_read_and_only_so_much(library, folder, sql):
    with pytest.raises(RequestError):
        library.read("a.csv", sql=sql.format(folder=folder))
    assert rows_of(library.read("a.csv", sql="select count(*) from t")) == [["500"]]
    assert [file.name for file in folder.iterdir()] == ["a.csv"]


def test_a_query_without_end_is_stopped(library, monkeypatch):
    monkeypatch.setattr(parser, "_REQUEST_SECONDS", 1)
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select {} from n"
    with pytest.raises(RequestError, match="over 1 s, and was stopped"):
        library.read("a.csv", sql=endless.format("count(*)"))


def test_a_wrong_name_is_an_error_that_lists_the_right_ones(library):
    for sql in ["select 1 from t where \"Shop\" = 'shop 1'", "select 1 from spending"]:
        with pytest.raises(RequestError, match=r't1 or t \[Payee, "Net amount" \(number\), _row\]'):
            library.read("a.csv", sql=sql)


def test_many_rows_come_in_pages(library):
    first = library.read("a.csv", sql="select Payee from t")
    assert first.startswith("a.csv: 500 rows") and "Continue with offset=201" in first
    assert rows_of(library.read("a.csv", 500, sql="select Payee from t")) == [["shop 499"]]


def test_windows_and_other_functions_work(library):
    sql = 'select sum("Net amount") over (order by _row), upper(Payee) from t limit 1 offset 3'
    assert rows_of(library.read("a.csv", sql=sql)) == [["6", "SHOP 3"]]


def test_a_pdf_is_not_summed(folder, open_library):
    page = cells([["Item", "Cost"], ["Tea", "3"], ["Jam", "4"], ["Oil", "5"]], [50, 200])
    library = open_library(write(folder, {"a.pdf": drawn_pdf(page)}))
    with pytest.raises(RequestError, match="shown but not summed"):
        library.read("a.pdf", sql="select 1")


def test_a_hit_in_a_long_table_leads_to_a_sum_through_a_client(folder):
    with served(write(folder, {"a.csv": TABLE})) as session:
        session.call("reindex")
        assert "read it with sql" in session.search("shop")
        assert "read it with sql" in session.search("shop", exact=True)
        reply = session.call("read", source="a.csv", sql='select sum("Net amount") from t')
        assert rows_of(reply) == [["124750"]]


def calendar(*events, top=""):
    body = "".join(
        f"BEGIN:VEVENT\n{event.replace(' / ', chr(10))}\nEND:VEVENT\n" for event in events
    )
    return f"BEGIN:VCALENDAR\n{top}{body}END:VCALENDAR\n"


def test_events_repeat_with_their_exceptions_and_by_their_own_clock(folder, open_library):
    events = calendar(
        "UID:1 / SUMMARY:Call / LOCATION:Room 2 / DTSTART;TZID=America/New_York:20260302T090000"
        " / DURATION:PT30M / RRULE:FREQ=WEEKLY;UNTIL=20260330T130000Z"
        " / EXDATE;TZID=America/New_York:20260316T090000",
        "UID:1 / SUMMARY:Moved call / RECURRENCE-ID:20260323T130000Z / DTSTART:20260324T080000Z",
        "UID:2 / SUMMARY:Trip / DTSTART;VALUE=DATE:20260401 / DTEND;VALUE=DATE:20260404",
        "UID:3 / SUMMARY:Off / STATUS:CANCELLED / DTSTART:20260402T100000",
        "UID:4 / SUMMARY:Birthday / DTSTART;VALUE=DATE:19900402 / RRULE:FREQ=YEARLY",
        top="X-WR-TIMEZONE:Europe/Berlin\n",
    )
    library = open_library(write(folder, {"work 2020-01-01.ics": events}))
    sql = "select start, end, title, place from events where start like '2026%'"
    reply = library.read("work 2020-01-01.ics", sql=sql)
    assert rows_of(reply) == [
        ["2026-03-02 15:00", "2026-03-02 15:30", "Call", "Room 2"],
        ["2026-03-09 14:00", "2026-03-09 14:30", "Call", "Room 2"],
        ["2026-03-24 09:00", "2026-03-24 09:00", "Moved call", ""],
        ["2026-03-30 15:00", "2026-03-30 15:30", "Call", "Room 2"],
        ["2026-04-01", "2026-04-03", "Trip", ""],
        ["2026-04-02", "2026-04-02", "Birthday", ""],
    ]
    assert "Repeats are listed up to" in reply
    (hit,) = library.search(date="2026-04-02")
    assert [line.split(" · ")[1] for line in hit.snippet.split("\n")] == ["Trip", "Birthday"]
    assert not library.search(date="2026-03-16")
    assert "may repeat after" in str(library.search(date="2090"))
    assert "2026-03-09 14:00" in library.search("call", date="2026-03-08..2026-03-10")[0].snippet


def test_a_folder_and_a_mailbox_are_tables(folder, open_library):
    files = {
        "b/One.md": "---\nrating: 10\nauthor:\n  name: Ann Ö\n---\nSee [[Two]], [[Gone]]. #read",
        "b/Two.md": "---\nrating: 9\ndue: 13.04.2031\n---\nNothing.",
        "In.mbox": mailbox(*(message(f"n {n}", From=who) for n, who in enumerate("aab"))),
    }
    library = open_library(write(folder, files))

    def rows(source, sql):
        return rows_of(library.read(source, sql=sql))

    assert rows("b", "select source, size from files") == [
        [n, str(len(files[n].encode()))] for n in list(files)[:2]
    ]
    assert rows(
        "b", "select name, max(value) from properties where name != 'author' group by 1"
    ) == [
        ["author.name", "Ann Ö"],
        ["due", "2031-04-13"],
        ["rating", "10"],
        ["tags", "read"],
    ]
    assert rows("/", "select target from links") == [["b/Two.md"], ["gone"]]
    senders = "select value, count(*) from properties where name = 'From' group by 1"
    assert rows("In.mbox", senders) == [["a", "2"], ["b", "1"]]
