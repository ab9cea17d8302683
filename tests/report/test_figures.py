"""The findings and figures, in a real browser."""

import csv
import re
from xml.etree import ElementTree

import pytest

import deskcheck
from deskcheck.records import Case, Program
from deskcheck.report.document import write_report
from deskcheck.report.figures import FIGURES
from deskcheck.sandbox.protocol import Outcome
from deskcheck.store.location import Location
from deskcheck.store.spreadsheets import as_text
from deskcheck.studies.output.prompts import Style, output_question
from deskcheck.terminal import printable
from tests.graded import checkpoint, record
from tests.report.browser import ready, visiting
from tests.report.hostile import NAMES
from tests.report.varied import varied_run
from tests.support import oracle, problem, rows, run_questions, run_study, tag

# Each mark's row, where its point and the ends of its bar are drawn, and each tick's place.
DRAWING = """(chart) => {
    const middle = (node) => {
        const {x, y, width, height} = node.getBoundingClientRect();
        return [x + width / 2, y + height / 2];
    };
    const origin = chart.querySelector("svg").getBoundingClientRect();
    const marks = [...chart.querySelectorAll("a")].map((link) => {
        const [point, bar] = [".point", ".bar"].map((name) => link.querySelector(name));
        const at = point?.transform.baseVal[0]?.matrix;
        const ends = bar && ["x1", "y1", "x2", "y2"].map((name) => +bar.getAttribute(name));
        return {row: link.row, at: at && [at.e, at.f], ends, text: link.textContent};
    });
    const ticks = [...chart.querySelectorAll(".tick")].map((tick) => ({
        text: tick.textContent, upright: tick.getAttribute("text-anchor") === "end",
        at: [middle(tick)[0] - origin.x, +tick.getAttribute("y") - 0.35 * 11],
    }));
    return {marks, ticks};
}"""
# What is wrong with a chart's text: outside the drawing, too small, or on top of other text.
ILLEGIBLE = """(picture) => {
    const frame = picture.getBoundingClientRect();
    const texts = [...picture.querySelectorAll("text")].filter((text) => text.textContent)
        .map((text) => [text, text.getBoundingClientRect()]);
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
    return texts.filter(([text, box]) => box.left < frame.left - 1 || box.right > frame.right + 1
        || box.top < frame.top - 1 || box.bottom > frame.bottom + 1
        || text.getAttribute("font-size") < 11
        || texts.some(([other, its]) => other !== text && overlap(box, its)))
        .map(([text]) => text.textContent);
}"""
PROBLEMS = [problem(f"p{n}", f"def f(x):\n    return x + {n}\n", "1") for n in range(5)]


@pytest.fixture
def report(visit):
    return lambda folder: ready(visit(write_report(Location.of(folder), None, None)))


@pytest.fixture(scope="module")
def every_study(store, tmp_path_factory):
    path = tmp_path_factory.mktemp("figures") / "report.html"
    path.write_bytes(write_report(Location.of(store), None, None).encode())
    return path.as_uri()


@pytest.fixture
def page(browser, every_study):
    with visiting(browser) as (page, complaints):
        page.goto(every_study)
        yield ready(page)
        assert complaints == []


def axis(ticks, direction):
    """From a place in the drawing to the value that the axis gives it."""
    (a, low), *_, (b, high) = [
        (tick["at"][direction], float(re.sub("[%,]", "", tick["text"]).replace("−", "-")))
        for tick in ticks
    ]
    return lambda place: low + (high - low) * (place - a) / (b - a)


def check_against_its_sql(page, views, figure):
    section = page.locator(f"#{figure.name}")
    true = rows(views, section.locator(".sql").text_content())
    drawing = section.locator(".chart").evaluate(DRAWING)
    drawn = [row for row in true if row[figure.value] is not None]
    assert len(drawing["marks"]) == len(drawn) > 0, figure.name
    for mark in drawing["marks"]:
        row = mark["row"]
        assert any(row == pytest.approx(other) for other in drawn), figure.name
        if figure.chart == "grid":
            shown = float(re.sub("[%*]", "", mark["text"]).replace("−", "-"))
            assert shown == pytest.approx(100 * row[figure.value], abs=0.51)
        elif not (figure.support and row[figure.support] < 10):
            direction = int(figure.chart == "scatter")
            read = axis([t for t in drawing["ticks"] if t["upright"] == direction], direction)
            places = [mark["at"][direction], *mark["ends"][direction::2]]
            values = [100 * row[name] for name in (figure.value, "ci_low", "ci_high")]
            assert list(map(read, places)) == pytest.approx(values, abs=0.3), figure.name
    return true


def saved(page, name, kind):
    with page.expect_download() as download:
        page.locator(f"#{name}").get_by_text(f"Save as {kind}").click()
    return download.value


def texts(picture):
    return [text.text for text in picture.iterfind(".//{*}text")]


def test_every_figure_draws_exactly_the_rows_that_its_sql_gives(page, store):
    views = deskcheck.connect(store)
    for figure in FIGURES:
        if figure.needs not in ("several languages", "steps"):
            check_against_its_sql(page, views, figure)


def test_the_sql_and_the_data_follow_the_slice_and_the_series(page, store):
    [overview] = [figure for figure in FIGURES if figure.name == "overview"]
    page.select_option("#overview [name=dataset]", "generated")
    page.locator("#overview").get_by_role("button", name="hasty").press("Enter")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.textContent") == "Data"
    page.keyboard.press("Enter")
    page.reload()
    ready(page)
    true = check_against_its_sql(page, deskcheck.connect(store), overview)
    assert {(row["dataset"], row["model"]) for row in true} == {("generated", "careful")}
    assert page.locator("#overview .data tbody tr").count() == len(true)


def test_the_figures_of_the_languages_draw_theirs(tmp_path, execute, report):
    questions = [
        output_question(Case(program, "1", Outcome(value="1")), Style(name="direct"))
        for family in "abcdefghij"
        for name in ("python", "java")
        for program in [Program(family + name, family + name, "f", family, language=name)]
    ]
    models = {"m": lambda asked: tag(int(asked.question.case.program.problem != "ajava"))}
    views = run_questions(tmp_path / "store", execute, "output", questions, models)
    page = report(tmp_path / "store")
    for figure in FIGURES:
        if figure.needs == "several languages":
            check_against_its_sql(page, views, figure)


def test_a_finding_opens_its_own_slice_whatever_was_chosen_before(page):
    first = page.locator(".findings li").first
    stated = re.findall(r"(\d+\.\d%) \(95%", first.inner_text())
    for _ in range(2):  # the second time, the link was followed before
        page.select_option("#ranking [name=study]", "tiers")
        assert [m for m in stated if m in page.text_content("#ranking .chart")] != stated
        first.get_by_role("link").click()
        page.wait_for_function(
            "() => byId('ranking')?.querySelector('[name=study]')?.value === 'output'"
        )
        ready(page)
        assert [m for m in stated if m in page.text_content("#ranking .chart")] == stated != []
        page.wait_for_function("() => Math.abs(byId('ranking').getBoundingClientRect().top) < 150")


def test_ten_slices_with_a_fifth_unreadable_are_all_named_and_qualify_the_finding(
    tmp_path, execute, report
):
    def model(asked):
        return "Hard to say." if asked.question.case.program.problem == "p0" else oracle(asked)

    styles = ["direct", "cot", "coc", "plain", "may_raise"]
    models = {"a": model, "b": model, "clean": lambda asked: tag(-1)}
    run_study(tmp_path / "store", execute, "output", PROBLEMS, models, {"styles": styles})
    page = report(tmp_path / "store")
    assert sorted(page.locator(".caution li").all_inner_texts()) == sorted(
        f"{name} on ours (task output, style {style}): 0 cut off and 1 unreadable, of 5"
        for name in "ab"
        for style in styles
    )
    assert "20% of a's and 20% of b's responses" in page.inner_text(".findings .caveat")


def test_a_run_with_no_graded_answer_says_so(tmp_path, report):
    record(tmp_path / "store", {checkpoint(1): [None, None, ...]})
    page = report(tmp_path / "store")
    assert page.inner_text("#findings").split("\n")[1:] == [
        "2 of 2 requests failed. They count in no score. The run still lacks 1 answer.",
        "",
        "This run has no graded answers, so there is nothing to report.",
    ]
    assert page.locator("figure, [role=alert]:visible").count() == 0


@pytest.mark.long
def test_a_hunts_finding_leads_to_its_weaknesses(tmp_path, execute, report):
    varied_run(tmp_path / "store", execute)
    [(found,)] = (
        deskcheck.connect(tmp_path / "store").sql("SELECT count(*) FROM weaknesses").fetchall()
    )
    page = report(tmp_path / "store")
    page.get_by_role("link", name=f"The hunt confirmed {found} weakness").click()
    assert ready(page, "weaknesses").inner_text("h1") == "Weaknesses"


def test_a_tiny_p_shows_its_exponent(tmp_path, report):
    models = {checkpoint(None, "a"): [1] * 100, checkpoint(None, "b"): [0] * 27 + [1] * 73}
    record(tmp_path / "store", models)
    [(p,)] = (
        deskcheck.connect(tmp_path / "store").sql("SELECT max(p_value) FROM comparisons").fetchall()
    )
    page = report(tmp_path / "store")
    page.locator("#comparisons").get_by_role("button", name="Data").click()
    cells = page.locator("#comparisons .data tbody tr").first.locator("td").all_inner_texts()
    assert p < 1e-6
    assert [float(cell) for cell in cells if "e-" in cell] == [pytest.approx(p, rel=0.01)]


def test_on_a_phone_every_figure_is_whole_and_legible(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function(
        "() => [...document.querySelectorAll('.chart svg')].every((s) => s.clientWidth < 390)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for picture in page.locator(".chart svg").all():
        assert picture.evaluate(ILLEGIBLE) == []
    ticks = page.locator("#ranking .chart").evaluate(DRAWING)["ticks"]
    assert ticks[-1]["at"][0] - ticks[0]["at"][0] > 200
    page.locator(".contents").get_by_text("Kinds of mistake").click()
    assert 0 <= page.locator("#categories").bounding_box()["y"] < 150


@pytest.mark.long
def test_a_heat_map_with_many_columns_is_cut_into_parts_that_fit(tmp_path, report):
    scores = {checkpoint(None, f"model-{n}"): [1] * n + [0] * (17 - n) for n in range(18)}
    record(tmp_path / "store", scores)
    page = report(tmp_path / "store")
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.querySelector('#comparisons svg').clientWidth < 390")
    assert page.locator("#comparisons svg").evaluate(ILLEGIBLE) == []
    [figure] = [figure for figure in FIGURES if figure.name == "comparisons"]
    assert len(check_against_its_sql(page, deskcheck.connect(tmp_path / "store"), figure)) == 306
    picture = ElementTree.parse(saved(page, "comparisons", "SVG").path()).getroot()
    assert (picture.get("width"), len(picture.findall(".//*[@class='mark']"))) == ("720", 306)


def test_a_saved_figure_is_the_same_from_any_window_and_holds_only_vectors(page):
    page.select_option("#exceptions [name=model]", "hasty")
    wide = saved(page, "exceptions", "SVG")
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    text = wide.path().read_text()
    assert saved(page, "exceptions", "SVG").path().read_text() == text
    picture = ElementTree.fromstring(text)
    assert picture.get("width") == "720"
    kinds = {node.tag.partition("}")[2] for node in picture.iter()}
    assert kinds <= {"svg", "title", "g", "rect", "text", "line", "path"}
    assert "var(" not in text
    assert picture.find("{*}rect").get("fill") == "rgb(255, 255, 255)"
    assert texts(picture)[1].startswith("model hasty · dataset ours · task output · style plain")
    assert "hasty" in wide.suggested_filename


def test_a_saved_figure_and_its_rows_have_just_the_series_shown(page, store):
    page.locator("#tiers").get_by_role("button", name="careful").click()
    picture = ElementTree.parse(saved(page, "tiers", "SVG").path())
    assert "hasty" in texts(picture)
    assert "careful" not in texts(picture)
    true = rows(deskcheck.connect(store), page.text_content("#tiers .sql"))
    assert len(picture.findall(".//*[@class='mark']")) == len(true) == 3
    with saved(page, "tiers", "CSV").path().open(newline="") as file:
        written = list(csv.DictReader(file))
    assert [(row["model"], row["input_kind"], float(row["ci_low"])) for row in written] == [
        ("hasty", row["input_kind"], pytest.approx(row["ci_low"], abs=1e-12)) for row in true
    ]


def test_users_names_stay_text_in_charts_sql_svg_and_spreadsheets(tmp_path, report):
    names = [*NAMES, '=HYPERLINK("x","y")', " @SUM(1)", 'it\'s, "a"\nb', "$run"]
    dataset = "o'\x1b$run"
    record(tmp_path / "store", {checkpoint(None, n): [1, 0] for n in names}, datasets=[dataset])
    page, shown = report(tmp_path / "store"), sorted(map(printable, names))
    assert sorted(page.locator("#ranking .label").all_text_contents()[1:-1]) == shown
    assert len(rows(deskcheck.connect(tmp_path / "store"), page.text_content("#ranking .sql"))) == 8
    page.locator("#ranking .chart a").first.hover()
    assert page.text_content("#tip b") in shown
    assert page.locator("main img, .chart a a, .chart svg b").count() == 0
    picture = ElementTree.parse(saved(page, "ranking", "SVG").path())
    assert set(shown) <= {"".join(group.itertext()) for group in picture.iterfind(".//{*}g")}
    with saved(page, "ranking", "CSV").path().open(newline="") as file:
        cells = [row["model"] for row in csv.DictReader(file)]
    assert sorted(cells) == sorted(map(as_text, shown))
    assert "'" + names[4] in cells


def test_perturbations_are_sorted_by_effect_and_a_lone_question_does_not_set_the_scale(
    tmp_path, execute, report
):
    plain = "def f(x):\n    y = x + {}\n    return y\n"
    forked = "def f(x):\n    if x > 0:\n        y = 1\n    else:\n        y = 2\n    return y\n"
    problems = [problem(f"{n}", plain.format(n) if n else forked, "1") for n in range(20)]
    losses = {"neutral_names": 4, "dead_code": 1, "swap_branches": 1}

    def model(asked):
        program = asked.question.case.program
        return tag(-1) if int(program.problem) < losses.get(program.variant, 0) else oracle(asked)

    options = {"inputs": 0, "rewrites": list(losses)}
    run_study(tmp_path / "store", execute, "robustness", problems, {"m": model}, options)
    page = report(tmp_path / "store")
    drawing = page.locator("#robustness .chart").evaluate(DRAWING)
    assert [(m["row"]["perturbation"], m["row"]["delta"]) for m in drawing["marks"]] == [
        ("neutral_names", pytest.approx(-0.2)),
        ("dead_code", pytest.approx(-0.05)),
        ("swap_branches", -1),
    ]
    counts = page.locator("#robustness .mark text:first-of-type").all_text_contents()
    assert counts == ["20", "20", "1"]
    assert axis(drawing["ticks"], 0)(drawing["ticks"][0]["at"][0]) > -60
    assert "rests on fewer than 10 programs" in page.text_content("#robustness .chart")
    assert page.locator("#robustness .beyond").count() == 0  # a lone question has no interval


def test_an_interval_that_goes_past_the_axis_ends_in_an_arrow(page):
    arrows = """([ci_low, ci_high]) => {
        const [figure, row] = [{value: "delta", support: null}, {delta: 0.1, ci_low, ci_high}];
        const drawn = pointAndBar(figure, row, markerOf(0), changeScale([-0.2, 0.2], 0, 100), 0);
        const found = svg("g", {}, drawn).querySelectorAll(".beyond");
        return [...found].map((arrow) => arrow.getAttribute("d").split(" ")[0]);
    }"""
    ends = [[-0.2, 0.2], [-0.8, 0.2], [0, 1], [-1, 1]]
    assert [page.evaluate(arrows, one) for one in ends] == [[], ["M6"], ["M94"], ["M6", "M94"]]


def test_a_curve_joins_the_checkpoints_of_several_runs_and_pairs_them_with_the_first(
    tmp_path, report
):
    def right(count):
        return [1] * count + [0] * (100 - count)

    folder = tmp_path / "store"
    record(folder, {checkpoint(0): right(30), checkpoint(50, "unrelated"): right(5)})
    record(folder, {checkpoint(100): right(45), checkpoint(400): right(60)})
    page = report(folder)
    said = page.locator(".findings li").first.inner_text()
    assert said.startswith("ours@400 is more accurate than its baseline, ours@0.")
    assert "+30.0 percentage points" in said

    drawing = page.locator("#history .chart").evaluate(DRAWING)
    upright = [tick for tick in drawing["ticks"] if tick["upright"]]
    step = axis([tick for tick in drawing["ticks"] if not tick["upright"]], 0)
    rate, change = (axis([t for t in upright if ("%" in t["text"]) == k], 1) for k in (True, False))
    places = [mark["at"] for mark in drawing["marks"]]
    assert [round(step(x)) for x, _ in places] == [0, 100, 400] * 2
    assert [round(rate(y)) for _, y in places[:3]] == [30, 45, 60]
    assert [round(change(y)) for _, y in places[3:]] == [0, 15, 30]
    true = rows(deskcheck.connect(folder), page.text_content("#history .sql"))
    assert [row["model"] for row in true] == ["ours@0", "ours@100", "ours@400"]
    ends = [change(y) / 100 for y in drawing["marks"][-1]["ends"][1::2]]
    assert ends == pytest.approx([true[-1]["delta_low"], true[-1]["delta_high"]], abs=0.002)
