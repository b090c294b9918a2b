"""A PDF's tables keep their cells, its headings head sections, and what is only drawn is marked."""

import random

import pytest
from drawing import (
    as_pdf_object,
    cells,
    drawn,
    drawn_pdf,
    grid,
    line,
    placed_picture,
    stream,
    text,
)
from invented import CORE, TOKEN
from pypdf.generic import BooleanObject
from samples import LIMITS
from support import SHARED, sources, write

from stackroom.readers import formats

COLUMNS = [50, 110, 300, 380, 460]
STATEMENT = [
    ["Date", "Details", "Out", "In", "Balance"],
    ["3 June", "Baker", "4.20", "", "95.80"],
    ["5 June", "Wages", "", "900.00", "995.80"],
    ["9 June", "Ferry", "31.00", "", "964.80"],
    ["11 June", "Refund", "", "12.00", "976.80"],
]
PROSE = "The tenant shall keep the garden and the paths in order"


def parsed(*pages, engine="pdfium", **options):
    return formats.read(".pdf", drawn_pdf(*pages, **options), LIMITS, engine)


def tables(document):
    return [list(document.rows(block)) for block in document.blocks]


@pytest.mark.parametrize("seed", range(25))
def test_any_table_comes_back_in_whatever_order_it_is_drawn(seed):
    rng = random.Random(seed)
    width, pitch = rng.randint(3, 6), rng.choice([13, 16, 22])
    xs = [50 + 90 * at for at in range(width + 1)]
    rows = [["Item", *(f"Shop {letter}" for letter in "ABCDE"[: width - 1])]]
    for number in range(rng.randint(3, 25)):
        amounts = [f"{rng.random() * 999:.2f}" * (rng.random() > 0.3) for _ in range(width - 2)]
        rows.append([f"Thing {number}", *amounts, str(number)])
    drawing = cells(rows, xs[:-1], pitch=pitch)
    if seed % 2:
        rng.shuffle(drawing)
    if seed % 3 == 0:
        edges = [700 + pitch * (0.7 - at) for at in range(len(rows) + 1)]
        drawing.append(grid([x - 4 for x in xs], edges))
    assert tables(parsed([text(50, 750, PROSE), *drawing, text(50, 60, PROSE)])) == [rows]


@pytest.mark.parametrize("is_ruled", [False, True])
def test_wrapped_text_stays_in_its_cell(is_ruled):
    wrapped = [text(110, 689 - 30 * at, "by card") for at in range(1, 5)]
    rules = grid([45, 105, 295, 375, 455, 540], [712 - 30 * at for at in range(6)]) * is_ruled
    (table,) = tables(parsed([*cells(STATEMENT, COLUMNS, pitch=30), *wrapped, rules]))
    assert table[1:] == [[day, f"{what} by card", *rest] for day, what, *rest in STATEMENT[1:]]


def test_a_frame_around_the_page_is_no_table_and_a_currency_sign_goes_with_its_figure():
    rows = [["", "", "2025", "", "2024"], ["Sales", "$", "1,200", "$", "900"]]
    rows += [["Costs", "", "(300)", "", "(250)"], ["Profit", "$", "900", "$", "650"]]
    drawing = [grid([20, 590], [20, 770]), *cells(rows, [50, 270, 300, 329, 360])]
    (table,) = tables(parsed([text(50, 750, PROSE), *drawing]))
    assert table[1:3] == [["Sales", "$ 1,200", "$ 900"], ["Costs", "(300)", "(250)"]]


@pytest.mark.parametrize("rest", [STATEMENT[2:3], STATEMENT[2::2] * 3, STATEMENT[1:] * 2])
def test_a_table_goes_on_over_the_page_under_its_header(rest):
    footer = text(50, 40, "Registered in Leeds")
    second = [*(text(50, 780 - 12 * n, "Your bank") for n in range(5)), *cells(rest, COLUMNS)]
    document = parsed([*cells(STATEMENT, COLUMNS), footer], second)
    assert tables(document) == [STATEMENT, [STATEMENT[0], *rest]]


def test_a_table_with_its_own_header_is_given_no_other():
    again = cells(STATEMENT, COLUMNS)
    other = [["Flat", "Rent", "Gas", "Water", "Owed"], *[["Attic", "1", "2", "3", "4"]] * 3]
    assert tables(parsed(again, again, cells(other, COLUMNS))) == [STATEMENT, STATEMENT, other]


@pytest.mark.parametrize("is_drawn_across", [False, True])
def test_prose_in_columns_and_lists_are_no_tables(is_drawn_across):
    lines = [[f"and the garden and paths shall be kept in order {n}"] * 2 for n in range(12)]
    columns = cells(lines, [50, 320], pitch=12)
    in_order = columns if is_drawn_across else columns[::2] + columns[1::2]
    clauses = cells([[f"({letter})", PROSE] for letter in "abcdef"], [50, 90], top=400)
    assert tables(parsed([*in_order, *clauses])) == []


def test_a_hit_shows_its_row_under_the_header_and_names_its_section(folder, open_library):
    rows = [STATEMENT[0], *STATEMENT[1:2] * 35, STATEMENT[2]]
    pages = [
        [text(50, 760, title, 16), text(50, 735, part, font="Bold"), *body]
        for title, part, body in [
            ("Terms", "Garden", [text(50, 700 - 12 * n, PROSE) for n in range(9)]),
            ("Accounts", "June", cells(rows, COLUMNS)),
        ]
    ]
    (hit,) = open_library(write(folder, {"a.pdf": drawn_pdf(*pages)})).search("wages")
    assert (hit.page, hit.headings) == (2, "Accounts > June")
    assert hit.snippet.startswith("| Date | Details | Out | In | Balance |\n")
    assert hit.snippet.endswith("\n| 5 June | Wages |  | 900.00 | 995.80 |")


def test_drawn_ticks_and_lines_through_words_are_shown():
    boxes = "150 698 10 10 re S 210 698 10 10 re S " + line(211, 699, 219, 707)
    question = text(50, 700, "Smoker?") + text(164, 700, "Yes") + text(224, 700, "No")
    changed = text(50, 650, "Pay in ninetythirty days") + line(81, 653, 107, 653)
    underlined = text(50, 600, "Sign here") + line(50, 598, 92, 598)
    assert parsed([question, boxes, changed, underlined]).text.split("\n") == [
        "Smoker? ☐ Yes ☒ No",
        "Pay in ~~ninety~~thirty days",
        "Sign here",
    ]


@pytest.mark.parametrize(
    ("figure", "mark"),
    [
        ("".join(f"{100 + 40 * n} 400 25 {40 + 30 * n} re f " for n in range(4)), "a chart"),
        ("100 400 m 180 520 l 260 450 l 340 560 l S ", "a chart"),
        (placed_picture(100, 400, 300, 150), "a scan or picture"),
        (placed_picture(100, 400, 30, 30), None),
    ],
)
def test_what_is_only_drawn_is_marked_and_named(folder, open_library, figure, mark):
    page = [text(50, 700, PROSE), text(50, 300, "Signed in June"), figure]
    write(folder, {"a.pdf": drawn_pdf(page, picture=drawn(size=(60, 30)))})
    library = open_library(folder, ocr=False)
    _, _, first, second, *rest = library.read("a.pdf", page=1).split("\n")
    notes = " ".join(library.search("walrus", exact=True).notes)
    if mark:
        assert first == PROSE and second.startswith(f"[Not read: {mark}")
        assert "image=true" in rest[1] and "a.pdf" in notes
    else:
        assert second == "Signed in June" and "a.pdf" not in notes


def test_text_in_a_font_with_no_map_is_not_given():
    file = SHARED / "cases/documents/pdf-garbled-font/files/letter-0417.pdf"
    if not file.exists():
        pytest.skip("needs the sample files")
    document = formats.read(".pdf", file.read_bytes(), LIMITS)
    assert len(document.scans) == 1 and not document.searchable.strip()


@pytest.mark.parametrize("engine", ["pdfium", "pypdf"])
def test_a_form_shows_labels_and_every_choice_and_no_hidden_field(engine):
    def field(y, kind, **entries):
        facts = {"/Subtype": "/Widget", "/FT": kind, "/Rect": [120, y - 3, 300, y + 11]}
        return facts | {f"/{name}": value for name, value in entries.items()}

    options = [["c1", "Pottery"], ["c2", "Weaving"], "Joinery"]
    fields = [
        field(700, "/Ch", T="f_1", TU="Course", V=["c2", "Joinery"], Opt=options),
        field(650, "/Tx", T="score", V="secretive", F=2),
        field(600, "/Tx", T="pin", V="secretive", Ff=1 << 13),
    ]
    shown = parsed([text(50, 700, "Wanted:")], annotations=fields, engine=engine).text
    assert shown.split() == "Wanted: [Course: Weaving, Joinery]".split()


def test_a_tick_of_a_form_stands_before_its_words():
    def button(x, state):
        return {"/Subtype": "/Widget", "/FT": "/Btn", "/AS": state, "/Rect": [x, 698, x + 10, 708]}

    page = [text(164, 700, "Weekly"), text(264, 700, "Monthly")]
    ticks = [button(150, "/Off"), button(250, "/1")]
    assert parsed(page, annotations=ticks).text == "☐ Weekly ☒ Monthly"


def test_the_data_of_an_xfa_form_is_read_and_the_rest_is_marked():
    def add_form(writer):
        data = stream(writer, b"<datasets><data><town>Tarn</town></data></datasets>")
        form = {"/Fields": [], "/XFA": ["datasets", data]}
        entries = {"/AcroForm": form, "/NeedsRendering": BooleanObject(True)}
        writer.root_object.update(as_pdf_object(entries))

    document = parsed([text(50, 700, "Please wait")], finish=add_form)
    assert document.text.endswith("[town: Tarn]") and "XFA" in document.gaps[0].what


def test_attached_files_are_read_and_pass_the_gate(folder, open_library):
    def attach(writer):
        writer.add_attachment("note.txt", f"An okapi, and {TOKEN}".encode())
        writer.add_attachment("pay.txt", b"A walrus earns more.")
        writer.add_attachment("model.xyz", b"?")

    write(folder, {"a.pdf": drawn_pdf(*[text(50, 700, PROSE)] * 2, finish=attach)})
    library = open_library(folder, teams={"hr": [f"{folder}/a.pdf/pay.txt"]})
    shown = library.read("a.pdf")
    assert "An okapi" in shown and "[Not read: unsupported" in shown
    assert CORE not in shown and "walrus" not in shown + str(library.search("walrus earns"))
    assert sources(library.search("okapi")) == ["a.pdf"]


def test_ticks_without_boxes_in_a_table_are_marked():
    tick = "385 684 m 388 680 l 395 690 l S "
    assert "[Not read: marks" in parsed([*cells(STATEMENT, COLUMNS), tick]).text
    assert not parsed(cells(STATEMENT, COLUMNS)).gaps


@pytest.mark.parametrize("seed", range(60))
def test_whatever_lies_on_a_page_no_word_is_lost(seed):
    rng = random.Random(seed)
    pages, words = [], []
    for _ in range(2):
        xs = sorted(rng.sample(range(40, 560, 45), rng.randint(2, 6)))
        ys = range(740, 100, -rng.choice([6, 12, 20]))[: rng.randint(2, 30)]
        drawing = []
        for x, y in ((x, y) for y in ys for x in xs if rng.random() < 0.7):
            words.append(rng.choice(["w{}x", "Item{}", "{}.50", "({})", "${}"]).format(len(words)))
            drawing.append(
                text(x, y, words[-1] + rng.choice(["", "", " $", " and so on", " ....."]))
            )
        rules = grid(xs[: rng.randint(1, 6)], [y - 3 for y in ys[:: rng.randint(1, 3)]])
        pages.append([*drawing, rules * rng.randint(0, 1)])
    shown = parsed(*pages).text.replace("~", "")
    assert [word for word in words if word not in shown] == []


def test_shaded_cells_of_several_widths_are_no_bars_of_a_chart():
    shading = [
        f"0.9 g {x} {696 - 16 * row} {width} 16 re f 0 g "
        for row in range(5)
        for x, width in [(45, 200 + 20 * row), (245 + 20 * row, 300 - 20 * row)]
    ]
    document = parsed([*shading, *cells(STATEMENT, COLUMNS)])
    assert tables(document) == [STATEMENT] and not document.gaps


def test_an_amount_on_the_last_line_of_its_row_goes_with_the_text_above_it():
    lines = [
        ["2 June", "CARD", "", "", ""],
        ["", "BAKER", "4.20", "", ""],
        ["", "CREDIT", "", "", ""],
        ["", "WAGES", "", "900.00", "995.80"],
    ]
    (table,) = tables(parsed(cells([STATEMENT[0], *lines * 2], COLUMNS, pitch=12)))
    assert [row[1:4] for row in table[1:3]] == [
        ["CARD BAKER", "4.20", ""],
        ["CREDIT WAGES", "", "900.00"],
    ]


@pytest.mark.parametrize(
    ("box", "annotations"),
    [
        ("50 700 10 10 re S 54 704 2 2 re f ", []),
        ("50 700 10 10 re B ", []),
        ("50 700 10 10 re S ", [{"/Subtype": "/Ink", "/Rect": [50, 699, 61, 711]}]),
    ],
)
def test_a_box_is_ticked_in_many_ways(box, annotations):
    page = [box, "50 680 10 10 re S ", text(66, 701, "Yes"), text(66, 681, "No")]
    assert parsed(page, annotations=annotations).text.startswith("☒ Yes\n☐ No")
