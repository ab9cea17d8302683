"""The report in a real browser."""

from xml.etree import ElementTree

import pytest

import deskcheck
from deskcheck.records import Case, Program
from deskcheck.report.document import write_report
from deskcheck.report.figures import FIGURES
from deskcheck.sandbox.protocol import Outcome
from deskcheck.store.files import Store
from deskcheck.store.location import Location
from deskcheck.studies.output.prompts import Style, output_question
from deskcheck.terminal import printable
from tests.report.browser import visiting
from tests.report.hostile import MARKUP, NAMES, SAID, hostile_store
from tests.support import problem, rows, run_questions, run_study, tag

# What Plotly was told to draw: each mark's row, its value, and the ends of its bar.
MARKS = """chart => chart.data.flatMap((trace) => trace.type === "heatmap"
    ? trace.z.flat().map((z, i) => [trace.customdata.flat()[i], z]).filter(([row]) => row)
    : (trace.error_y ? trace.y : trace.x).map((at, i) => {
        const bar = trace.error_y ?? trace.error_x;
        return [trace.customdata[i], at, at - bar.arrayminus[i], at + bar.array[i]];
    }))"""


@pytest.fixture(scope="module")
def loaded(browser, store, execute, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_bytes(write_report(Location.of(store), None, execute).encode())
    with visiting(browser) as (page, complaints):
        page.goto(path.as_uri())
        yield page, complaints


@pytest.fixture
def page(loaded):
    """The report of every study. It is slow to draw, so the tests share it."""
    page, complaints = loaded
    page.evaluate("byId('answer').close(); showFailures({})")
    yield page
    assert complaints == []


@pytest.fixture(scope="module")
def views(store):
    return deskcheck.connect(store)


def listed(page):
    return int(page.inner_text("#matching").split()[0])


def count(views, where):
    return views.execute(f"SELECT count(*) FROM results WHERE NOT correct AND {where}").fetchall()[
        0
    ][0]


def test_every_figure_draws_what_the_sql_beside_it_gives(page, views):
    check_figures(page, views, [one for one in FIGURES if one.needs != "several languages"])


def test_so_do_those_of_the_languages(tmp_path, execute, visit):
    questions = [
        output_question(Case(program, "1", Outcome(value="1")), Style(name="direct"))
        for family in "abc"
        for name in ("python", "java")
        for program in [Program(family + name, family + name, "f", family, language=name)]
    ]
    models = {"m": lambda asked: tag(int(asked.question.case.program.problem != "ajava"))}
    views = run_questions(tmp_path / "store", execute, "output", questions, models)
    page = visit(write_report(Location.of(tmp_path / "store"), None, None))
    check_figures(page, views, [one for one in FIGURES if one.needs == "several languages"])


def check_figures(page, views, figures):
    for figure in figures:
        section = page.locator(f"#{figure.name}")
        true = rows(views, section.locator(".sql").text_content())
        marks = section.locator(".chart").evaluate(MARKS)
        in_slice = [
            row
            for row in true
            if row[figure.value] is not None
            and all(row[k] == marks[0][0][k] for k in figure.slices)
        ]
        assert len(marks) == len(in_slice), figure.name
        for row, value, *bar in marks:
            assert any(row == pytest.approx(other) for other in in_slice), figure.name
            assert value == row[figure.value]
            if bar and row["ci_low"] is not None:
                assert bar == pytest.approx([row["ci_low"], row["ci_high"]], abs=1e-9)


def test_a_figure_leads_to_its_failures_and_they_can_be_filtered(page, views):
    assert listed(page) == count(views, "true")

    page.select_option("#ranking [name=study]", "tiers")
    [(rate,)] = views.sql("SELECT min(accuracy) FROM accuracy WHERE study = 'tiers'").fetchall()
    assert f"{rate:.1%}" in page.inner_text("#ranking .chart")
    page.locator("#ranking .point").last.click(force=True)
    assert listed(page) == count(views, "study = 'tiers' AND model = 'hasty'") > 0

    page.click("#tiers [data-opens=data]")
    page.locator("#tiers tr", has_text="edge").filter(has_text="hasty").get_by_role(
        "button"
    ).click()
    edges = "study = 'tiers' AND input_kind = 'edge'"
    assert listed(page) == count(views, f"{edges} AND model = 'hasty'") > 0
    page.select_option("#filters [name=model]", "all")
    assert listed(page) == count(views, edges)

    page.get_by_text("Clear filters").click()
    page.fill("#filters [name=search]", "raises valueerror")
    assert listed(page) == count(views, "contains(response, 'raises ValueError')") > 0


def test_each_cell_of_the_confusion_matrix_leads_to_its_own_answers(page):
    page.select_option("#exceptions [name=model]", "hasty")
    page.click("#exceptions [data-opens=data]")
    checked = 0
    for line in page.locator("#exceptions tbody tr").all():
        raises, predicted, _, n, _ = line.locator("td").all_inner_texts()
        if predicted != raises.replace("NULL", "returns"):
            line.get_by_role("button").click()
            assert listed(page) == int(n)
            checked += 1
    assert checked


def test_the_keyboard_opens_a_failure_and_steps_through_its_trace(visit, tmp_path, execute):
    code = "def f(n):\n    t = 0\n    for i in range(n):\n        t += 5\n    return t\n"
    problems = [problem("a", code, "2"), problem("b", code, "3")]
    run_study(tmp_path, execute, "output", problems, {"m": lambda asked: tag(-1)})
    page = visit(write_report(Location.of(tmp_path), None, execute))
    page.locator("#list").get_by_role("button", name="a").focus()
    page.keyboard.press("Enter")
    assert page.inner_text("#position") == "Step 1 of 9, line 1: enters f"
    assert page.locator(".code .keyword").first.inner_text() == "def"
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    assert page.inner_text(".code .here").strip() == "t += 5"
    assert page.inner_text("#variables").split() == ["n", "2", "t", "5", "i", "0"]
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#variables").split() == ["n", "2", "t", "0", "i", "0"]
    page.keyboard.press("End")
    assert page.inner_text("#position") == "Step 9 of 9, line 5: returns 10"
    page.keyboard.press("n" if "1 of 2" in page.inner_text("dialog header") else "p")
    assert page.inner_text("#answer-title") == "m on b"
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.textContent") == "a"


def test_every_failure_opens_and_a_machine_trace_opens_at_its_deviation(page, views):
    page.evaluate("DATA.failures.forEach((_, place) => openAnswer(DATA.failures, place))")
    page.keyboard.press("Escape")
    name, step = views.execute(
        "SELECT id, step FROM vm_deviations ORDER BY step DESC, id"
    ).fetchall()[0]
    page.fill("#filters [name=search]", name)
    page.click("#list button")
    assert page.inner_text("tr.first.here").split()[:2] == [">>", str(step)]


def test_the_theme_follows_the_system_and_the_button(page):
    paper = "byId('ranking').querySelector('.chart').layout.paper_bgcolor"
    page.emulate_media(color_scheme="dark")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert page.evaluate(paper) == "#15171c"
    page.click("#theme")
    assert page.evaluate(paper) == "#ffffff"
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_hostile_text_stays_text_on_the_page_in_charts_and_in_svg(visit, tmp_path, execute):
    folder = hostile_store(tmp_path / "store", execute)
    page = visit(write_report(Location.of(folder), None, execute))
    names = sorted(map(printable, NAMES))
    assert page.inner_text("h1") == MARKUP
    assert sorted(page.locator("#ranking .ytick").all_text_contents()) == names
    assert sorted(page.locator("#categories .legendtext").all_text_contents()) == names
    page.locator("#ranking .point").nth(1).hover(force=True)
    assert page.locator(".hovertext tspan.line").first.text_content() == names[1]

    with page.expect_download() as download:
        page.click("#ranking .save")
    svg = ElementTree.parse(download.value.path())
    assert set(names) <= {"".join(text.itertext()) for text in svg.iterfind(".//{*}text")}

    page.locator("#list button").first.click()
    assert printable(SAID.strip()) in page.locator(".passage").all_text_contents()
    assert page.inner_text("mark") == "y = 22"
    assert page.inner_text(".code .fault.here").strip() == "y = x * 7"
    assert MARKUP in page.inner_text(".code")
    assert MARKUP in page.inner_text("#variables")
    assert page.locator("img, svg a").count() == 0
    assert page.title() == f"{MARKUP} · deskcheck report"


def test_an_empty_store_says_so(visit, tmp_path):
    page = visit(write_report(Store(tmp_path / "empty").location, None, None))
    assert page.inner_text("h1") == "This store has no runs"
