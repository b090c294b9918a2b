"""Mail, calendars, archives, notes and repositories, as the programs that people use save them."""

import datetime
import io
import json
import re
import struct

import pytest
from invented import CORE, KEY_FILES, RANDOM, TOKEN
from samples import LIMITS, zipped
from support import SHARED, found, message, sources, write

from stackroom import Document
from stackroom.readers import formats
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.mail import outlook
from stackroom.readers.mail.outlook_item import Item
from stackroom.text.dates import own_date
from stackroom.withholding.documents import without_secrets


def read(suffix, data):
    return formats.read(suffix, data if isinstance(data, bytes) else data.encode(), LIMITS)


def test_apple_mail_is_read_unless_it_is_deleted(folder, open_library):
    def emlx(flags):
        mail = message("An okapi.", Subject=f"Flags {flags}")
        return b"%d   \n%s<plist><key>flags</key>\n<integer>%d</integer>" % (len(mail), mail, flags)

    library = open_library(write(folder, {"In.mbox/1.emlx": emlx(1), "In.mbox/2.emlx": emlx(3)}))
    assert sources(library.search(property="from=ann@example.org")) == ["In.mbox/1.emlx"]
    assert library.read("In.mbox/1.emlx").endswith("An okapi.")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("=?iso-8859-1?Q?9_=80?= due", "9 € due"),
        ("=?windows-874?Q?=CA=C7=D1=CA=B4=D5?=", "สวัสดี"),
        ("=?utf-8?Q?caf=C3?=\n =?utf-8?Q?=A9?=", "café"),
        ("Re: =?ks_c_5601-1987?B?vsiz5w==?= !", "Re: 안녕 !"),
    ],
)
def test_subjects(written, shown):
    assert read(".eml", f"Subject: {written}\n\nHi").title == shown


def test_a_name_that_was_made_for_a_message_is_not_its_date():
    for name in ("In.mbox/a20190304bcdef.eml", "cur/1520190304.M20190304P1.host", "20190304.emlx"):
        assert own_date(name, [("date", "2026-03-02")]) == "2026-03-02"
    assert own_date("20190304 letter.eml", [("date", "2026-03-02")]) == "2019-03-04"


class Streams(dict):
    """Stands in for the container of an MSG file, since no library here writes one."""

    exists = dict.__contains__

    def openstream(self, path):
        return io.BytesIO(self[path])

    def listdir(self, **kinds):
        return []


def test_an_appointment_is_in_its_own_time_zone_and_one_odd_byte_costs_only_itself():
    since_1601 = datetime.datetime(2025, 6, 17, 22, 30) - datetime.datetime(1601, 1, 1)
    berlin = struct.pack("<3i4x4H6x4x4H6x", -60, 0, -60, 10, 0, 5, 3, 3, 0, 5, 2)
    names = [struct.pack("<IHH", name, 6, at) for at, name in enumerate([0x820D, 0x8233])]
    start = struct.pack("<2H4xQ", 0x40, 0x8000, int(since_1601.total_seconds()) * 10**7)
    streams = {
        "__nameid_version1.0/__substg1.0_00030102": b"".join(names),
        "__properties_version1.0": bytes(32) + start,
        "__substg1.0_80010102": berlin,
        "__substg1.0_0037001F": "Notary".encode("utf-16-le") + b"\0\xd8",
    }
    builder = DocumentBuilder(LIMITS)
    outlook._add_item(builder, Item(Streams(streams)))
    assert builder.build().text == "Subject: Notary\ufffd\n\nStart: 2025-06-18 00:30 (UTC+0200)\n"


@pytest.mark.parametrize(
    ("name", "shown"), [("plumber", "Phone (work): 020"), ("tax", "Due: 2025")]
)
def test_outlooks_contacts_and_tasks(name, shown):
    file = SHARED / f"cases/documents/outlook-items/files/{name}.msg"
    if not file.exists():
        pytest.skip("needs the sample files")
    assert shown in read(".msg", file.read_bytes()).text


def test_an_event_is_in_its_calendars_time_zone_and_a_contact_keeps_its_labels():
    event = "BEGIN:VEVENT\nDTSTART:20260701T230000Z\nEND:VEVENT"
    assert "2026-07-02 08:00 Asia/Tokyo" in read(".ics", f"X-WR-TIMEZONE:Asia/Tokyo\n{event}").text
    assert "2026-07-01 23:00 UTC" in read(".ics", f"X-WR-TIMEZONE:Nowhere\n{event}").text
    own = "BEGIN:VTIMEZONE\nTZID:Far East\nBEGIN:STANDARD\nDTSTART:16010101T000000\n"
    own += "TZOFFSETFROM:+0900\nTZOFFSETTO:+0900\nEND:STANDARD\nEND:VTIMEZONE\n"
    assert "2026-07-02 08:00 Far East" in read(".ics", own + event).text
    card = "BEGIN:VCARD\na.X-ABRELATEDNAMES:Bo\na.X-ABLabel:_$!<Sister>!$_\n"
    card += "BDAY;X-APPLE-OMIT-YEAR=1604:1604-02-03\nEND:VCARD"
    assert read(".vcf", card).text.endswith("Related: Bo (Sister)\nBirthday: --02-03\n")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Счета/Договор поставки.txt", "cp866"),
        ("会議/議事録の写し.txt", "cp932"),
        ("Büro/Prüfung März.txt", "cp850"),
        ("Kündigung.txt", "cp437"),
        ("Ação não.txt", "cp850"),
        ("合同.txt", "gbk"),
        ("été/reçu.txt", "utf-8"),
    ],
)
def test_names_in_a_zip_that_does_not_say_its_encoding(folder, open_library, name, encoding):
    written = name.encode(encoding)
    stand_in = "x" * len(written)
    archive = zipped({stand_in: "An okapi."}).replace(stand_in.encode(), written)
    assert found(open_library(write(folder, {"a.zip": archive})), "okapi") == [f"a.zip/{name}"]


@pytest.mark.parametrize("padding", [0, 600_000])
def test_escapes_in_json_are_read_as_their_characters(folder, open_library, padding):
    texts = ["Rügen 😀\nFähre", "C:\\new", f"key\n{TOKEN}", *["x" * 999] * (padding // 1000)]
    library = open_library(write(folder, {"a.json": json.dumps(texts, indent=0)}))
    shown = library.read("a.json", limit=4)
    assert shown.split("\n")[2:4] == ['"Rügen 😀 Fähre",', '"C:\\\\new",'] and CORE not in shown
    assert library.search("Fähre", exact=True)[0].line == 2


def test_toml_front_matter_and_tags_in_any_script():
    zola = "+++\ntitle = 'Pass'\ndate = 2021-07-18\n[taxonomies]\ntags = ['alps']\n+++\n"
    note = read(".md", f"{zola}#हिन्दी #state/🟢, #2024-03 #日本語。 #12 a#b `#code`")
    assert (note.title, note.tags) == ("Pass", ["alps", "हिन्दी", "state/🟢", "2024-03", "日本語"])
    assert ("date", "2021-07-18") in note.properties
    assert read(".md", "+++\ntags = ['a']\nbroken = \n+++\nText").tags == ["a"]


def test_any_text_file_in_a_repository_is_read_but_no_secret_or_private_one(folder, open_library):
    texts = ["go.mod", "testdata/a.txtar", ".github/workflows/a.yml", ".editorconfig"]
    others = [
        ".diary.md",
        ".git/HEAD",
        "prod.tfvars",
        "db.pwd",
        "prod.env.local",
        "a.svg",
        "yarn.lock",
    ]
    files = {f"code/{name}": "An okapi." for name in texts + others}
    files |= {"code/big.gen": "An okapi.\n" * 60_000, "code/a.dat": b"okapi\0\1\2"}
    files |= {"code/a.dump": "url,username,password,okapi\n" + KEY_FILES["logins.csv"]}
    library = open_library(write(folder, files | {"letters/a.txtar": "An okapi."}))
    listed = sources(library.search(path="**", limit=20))
    assert sorted(listed) == sorted(f"code/{name}" for name in [*texts, "big.gen"])
    assert library.status().skipped["code/a.dat"] == "unsupported file type"


def test_a_large_picture_on_a_web_page_is_marked():
    page = '<p>Plan<img src="a" width=600 height=400><img src="b" width=20 height=20>'
    assert read(".html", page).text == "Plan [Not read: a picture]\n"


@pytest.mark.parametrize(
    "line",
    [
        "| Secret access key: | {0} |",
        "Secret access key: ~~{0}~~",
        "Secret access key: [{0}]",
        "aws_secret_access_key = [Tracked deletion: {0}a][Tracked insertion: {0}b]",
        "postgres://al:[Tracked deletion: {0}]x[Tracked insertion: {0}]y@db",
    ],
)
def test_a_readers_marks_do_not_hide_a_secret_from_its_label(line):
    shown = without_secrets(Document(f"Top\n{line.format(RANDOM)}\nEnd")).text
    assert CORE not in shown and re.fullmatch(r"Top\n.*withheld.*\nEnd", shown)
