"""The screens about answers in a real browser. Most tests run on both the report and the viewer."""

import shutil
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import get_args

import pytest
from playwright.sync_api import expect

import deskcheck
from deskcheck.diagnosis.records import Category, Method
from deskcheck.records import Case, Program
from deskcheck.report import terms
from deskcheck.report.answers import find_answer
from deskcheck.report.browsing import sample
from deskcheck.report.contents import described
from deskcheck.report.document import write_report
from deskcheck.report.embedding import embedded
from deskcheck.report.figures import FIGURES
from deskcheck.report.reader import Reader
from deskcheck.report.viewer import lists
from deskcheck.sandbox.protocol import Outcome
from deskcheck.store import compaction
from deskcheck.store.files import Store
from deskcheck.store.location import Location
from deskcheck.studies.output.prompts import Style, output_question
from deskcheck.terminal import printable
from tests.graded import checkpoint, record
from tests.report import varied
from tests.report.browser import ready, visiting
from tests.report.hostile import MARKUP, NAMES, SAID, hostile_store
from tests.report.serving import served
from tests.support import FAIL, oracle, problem, rows, run_questions, run_study, tag

expect.set_options(timeout=120_000)
KINDS = ("report", "viewer")
LOOP = "def f(n):\n    t = 0\n    for i in range(n):\n        t += 5\n    return t\n"


@contextmanager
def opened(browser, kind, folder, execute):
    """A page that fails the test on any console message, error or request to another place."""
    if kind == "report":
        path = folder / "report.html"
        path.write_bytes(write_report(Location.of(folder), None, execute).encode())
    with (
        served(folder, execute) if kind == "viewer" else nullcontext(path.as_uri()) as address,
        visiting(browser, address) as (page, complaints),
    ):
        page.goto(f"{address}#/answers")
        yield ready(page)
        page.goto("about:blank")
    assert complaints == []


def go(page, screen, **params):
    page.evaluate("([screen, params]) => go(screen, params)", [screen, params])
    assert page.locator("[role=alert]:visible").all_inner_texts() == []
    return page


def one(folder, sql):
    return deskcheck.connect(folder).sql(sql).fetchall()[0][0]


def shows(page, count, noun="answer"):
    expect(page.locator("#matching")).to_have_text(f"{count:,} {noun}{'s' * (count != 1)}")


def column(page, place):
    return page.locator(f"#list tbody td:nth-child({place})").all_inner_texts()


@pytest.fixture(scope="module", params=KINDS)
def page(request, browser, store, execute):
    """Of every study, diagnosed and repaired."""
    with opened(browser, request.param, store, execute) as shared:
        yield shared


@pytest.fixture(scope="module")
def varied_store(tmp_path_factory, execute):
    folder = tmp_path_factory.mktemp("varied")
    varied.varied_run(folder, execute)
    return folder


@pytest.fixture(scope="module", params=KINDS)
def varied_page(request, browser, varied_store, execute):
    with opened(browser, request.param, varied_store, execute) as shared:
        yield shared


def check_marks(page, folder, figures):
    """A mark's list has as many answers as the figure says, and its flips give its value."""
    views = deskcheck.connect(folder)
    run = one(folder, "SELECT run FROM runs")
    for figure in figures:
        marks = [row for row in rows(views, figure.query(run)) if row[figure.value] is not None]
        assert marks, figure.name
        marks = marks[:: len(marks) // 4 + 1]
        replies = page.evaluate(
            """([text, run]) => Promise.all(JSON.parse(text).rows.map((row) => {
                const query = queryOf({ ...filterOf(JSON.parse(text), row), run });
                return api("answers", Object.fromEntries(new URLSearchParams(query)));
            }))""",
            [embedded(described(figure, marks)), run],
        )
        for row, found in zip(marks, replies, strict=True):
            assert found["total"] == row[figure.count], (figure.name, row)
            if figure.signed and figure.name != "repairs":
                lead = found["tabs"].get("gained", 0) - found["tabs"].get("lost", 0)
                assert lead / found["total"] == pytest.approx(row[figure.value]), figure.name


def test_every_mark_leads_to_the_answers_that_it_counts(page, store):
    absent = ("several languages", "steps")
    check_marks(page, store, [figure for figure in FIGURES if figure.needs not in absent])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.long
def test_so_do_those_of_the_languages(browser, kind, tmp_path, execute):
    questions = [
        output_question(Case(program, "1", Outcome(value="1")), Style(name="direct"))
        for family, names in {"a": "python java", "b": "python java", "c": "java"}.items()
        for name in names.split()
        for program in [Program(family + name, family + name, "f", family, language=name)]
    ]
    models = {"m": lambda asked: tag(int(asked.question.case.program.problem != "ajava"))}
    run_questions(tmp_path, execute, "output", questions, models)
    with opened(browser, kind, tmp_path, execute) as page:
        check_marks(page, tmp_path, [f for f in FIGURES if f.needs == "several languages"])


def test_the_answers_behind_second_tries_are_wrong_ones(page):
    go(page, "results").locator("#repairs .behind").click()
    page.wait_for_selector("#list tbody")
    assert set(column(page, 1)) == {"✗"}


def test_a_run_with_no_hunt_is_not_said_to_have_no_weakness(page):
    assert go(page, "weaknesses").inner_text("#weaknesses") == "This run had no hunt."


def test_a_head_to_head_cell_sets_both_models_answers_side_by_side(page):
    cell = go(page, "results").locator("#comparisons .chart a").first
    row = cell.evaluate("(link) => link.row")
    cell.click()
    shows(page, row["n"])
    assert set(column(page, 3)) == {row["model"]}
    page.get_by_role("button", name=f"{row['model']} does better").click()
    expect(page.locator("#list td:first-child .sign:not(.correct)")).to_have_count(0)
    assert page.locator("#list td:nth-child(8) .sign.correct").count() == 0 < len(column(page, 1))


def test_a_sample_still_gives_true_counts(browser, tmp_path, execute, monkeypatch):
    problems = [problem(f"p{n}", LOOP, str(n)) for n in range(9)]

    def flawed(asked):
        n = int(asked.question.case.input)
        return FAIL if n == 0 else tag(-1) if n < 6 else oracle(asked)

    run_study(tmp_path, execute, "output", problems, {"a": flawed, "b": oracle})
    monkeypatch.setattr(sample, "MOST_INCORRECT", 2)
    monkeypatch.setattr(sample, "MOST_OTHERS", 2)
    with opened(browser, "report", tmp_path, None) as page:
        go(page, "answers", model="a", other_model="b", flip="lost")
        assert "5 answers. This file holds 2 of them" in page.inner_text("#list")
        assert page.locator(".tabs b").all_inner_texts() == ["8", "0", "5", "3"]
        held = page.evaluate("api('answers')")["held"]
        assert f"{held} of the run's 17 answers" in page.inner_text("#sample")
        assert "17 answers from 2 models" in go(page, "results").inner_text("main header")
        shows(go(page, "answers", verdict="failed"), 1, "failed request")
        go(page, "answers", search="range")
        assert "Only the answers in this file are counted" in page.inner_text("#list")


@pytest.mark.long
def test_every_answer_can_be_filtered_sorted_and_paged(page, store):
    def count(where):
        return one(store, f"SELECT count(*) FROM results WHERE {where}")

    shows(go(page, "answers"), count("verdict <> 'failed'"))
    first = page.locator("#list a[data-name]").evaluate_all("(all) => all.map((a) => a.href)")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("51 to 100")
    assert page.locator("#list a[data-name]").first.evaluate("(a) => a.href") not in first
    page.select_option("#filters [name=model]", "hasty")
    page.select_option("#filters [name=study]", "tiers")
    page.locator(".tabs button", has_text="right").first.click()
    shows(page, count("model = 'hasty' AND study = 'tiers' AND correct"))
    page.go_back()
    shows(page, count("model = 'hasty' AND study = 'tiers' AND verdict <> 'failed'"))
    shows(go(page, "answers", verdict="failed"), count("verdict = 'failed'"), "failed request")
    tokens = [int(text) for text in column(go(page, "answers", sort="-tokens"), 9)]
    assert tokens == sorted(tokens, reverse=True)
    assert tokens[0] == one(store, "SELECT max(completion_tokens) FROM results")


def test_the_address_reload_and_back_keep_the_place(page):
    go(page, "answers", model="hasty", verdict="wrong", task="output")
    link = page.locator("#list a[data-name]").nth(30)
    name = link.get_attribute("data-name")
    link.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.click()
    ready(page, "answer").keyboard.press("End")
    position = page.inner_text("#position")
    page.wait_for_url("**step=*")
    page.reload()
    assert name in ready(page, "answer").inner_text("header")
    assert (page.inner_text("#position"), page.inner_text("#place")[:6]) == (position, "31 of ")
    page.keyboard.press("n")
    expect(page.locator("#place")).to_contain_text("32 of")
    page.go_back()
    assert ready(page, "answers").evaluate("scrollY") == top > 0
    assert page.input_value("#filters [name=model]") == "hasty"


def test_the_keyboard_opens_an_answer_and_steps_through_its_trace(varied_page):
    page = go(varied_page, "answers", problem="sample_75", model="sound", study="output")
    page.keyboard.press("j")
    name = page.evaluate("document.activeElement.dataset.name")
    page.keyboard.press("Enter")
    assert ready(page, "answer").inner_text("#position") == "Step 1 of 13, line 1: enters f"
    assert page.locator(".code .keyword").first.inner_text() == "def"
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    assert page.inner_text(".code .here").strip() == "total += x % k"
    assert page.inner_text("#variables").split()[-4:] == ["total", "2", "x", "14"]
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#variables").split()[-4:] == ["total", "0", "x", "14"]
    page.keyboard.press("End")
    assert page.inner_text("#position") == "Step 13 of 13, line 5: returns 6"
    page.click(".run .code div:nth-child(2)")
    assert page.inner_text("#position").startswith("Step 2 of 13, line 2")
    page.keyboard.press("Escape")
    assert ready(page, "answers").evaluate("document.activeElement.dataset.name") == name


def test_a_programs_name_finds_just_that_program_and_other_words_find_text(
    varied_page, varied_store
):
    def count(where):
        return one(varied_store, f"SELECT count(*) FROM results WHERE {where}")

    page = go(varied_page, "answers")
    searches = {
        "sample_75 ": "problem = 'sample_75'",
        '"sample_75"': "true",
        "zebra": "contains(response, 'Zebra')",
        "print(6 * 7)": "contains(earlier_turns, 'print(6 * 7)')",
        "x % k": "contains(code, 'x % k')",
    }
    for text, where in searches.items():
        page.keyboard.press("/")
        page.keyboard.type(text)
        page.keyboard.press("Enter")
        page.wait_for_selector("#list:not([aria-busy], [data-searching])")
        shows(page, count(where))
        assert count(where) and page.input_value("[name=search]") == text


def test_a_rewrite_stands_beside_its_original_and_its_name_is_defined(varied_page):
    page = go(varied_page, "answers", against="original", perturbation="mix", flip="lost")
    assert terms.meaning("perturbation", "mix") in page.inner_text("#list")
    page.click("#list a[data-name]")
    partner = ready(page, "answer").locator("#partner")
    assert f"mix: {terms.meaning('perturbation', 'mix')}" in partner.inner_text()
    assert "        total += x % k" in partner.locator(".removed").all_text_contents()
    assert partner.locator(".badge").inner_text() == "right"
    partner.get_by_text("Open").click()
    expect(page.locator("h1")).to_have_text("right brittle on sample_75")
    assert page.locator("#partner").count() == 0


def test_tool_calls_turns_and_a_hunts_pair_are_shown(varied_page):
    page = go(varied_page, "answers", model="brittle", style="cot+python")
    page.locator("#list a[data-name]").first.click()
    assert "print(6 * 7)" in ready(page, "answer").inner_text(".passage.call")
    assert page.inner_text(".passage.result") == "42"
    go(page, "answers", study="consistency", perturbed="true", task="output", model="brittle")
    page.locator("#list a[data-name]").first.click()
    assert "for" in ready(page, "answer").locator("#partner .removed .word").all_inner_texts()
    turns = ready(page, "answer").locator("#dialogue h3").all_inner_texts()
    assert turns == ["Response", "Next prompt"] * 2 + ["Response"]
    find = go(page, "weaknesses").locator(".weakness").first
    assert all(text in find.inner_text() for text in ("f([-1], 1)", "f([1], 1)", "Does not share"))
    assert "“With a weakness” counts" in page.inner_text("#weaknesses")
    if page.evaluate("LIVE"):
        find.get_by_text("Fails").click()
        assert "f([1], 1)" in ready(page, "answer").inner_text("#partner")
        assert page.inner_text("#position").startswith("Step 1 of")


def test_repairs_probes_and_machine_states_are_shown(page, store):
    views = deskcheck.connect(store)
    name = one(store, "SELECT min(id) FROM repair_attempts")
    arms = rows(views, f"FROM repair_attempts WHERE id = '{name}' ORDER BY arm")
    shown = go(page, "answer", id=name).locator(".repair").all_text_contents()
    assert len(shown) == len(arms) > 1
    assert all(arm["response"] in text for arm, text in zip(arms, shown, strict=True))

    [probe] = rows(views, "FROM results WHERE task = 'probe' AND correct ORDER BY id LIMIT 1")
    assert go(page, "answer", id=probe["id"]).inner_text(".passage.prompt") == probe["prompt"]
    assert "original · output" in page.inner_text("#same-call")

    [vm] = rows(views, "FROM vm_deviations ORDER BY step DESC, id LIMIT 1")
    here = go(page, "answer", id=vm["id"]).inner_text("tr.first.here")
    assert here.split()[:2] == [">>", str(vm["step"])]
    assert "A slip is a step that" in page.inner_text("#trace")


def test_a_diagnosis_says_what_its_yes_or_no_means(page, store):
    with Reader(Location.of(store)) as reader:
        answer = find_answer(reader, one(store, "SELECT min(id) FROM diagnoses"))
    answer = replace(answer, diagnosis={**answer.diagnosis, "explains": True, "mended": False})
    shown = page.evaluate(
        "(answer) => diagnosisFacts(answer).textContent",
        {"diagnosis": answer.diagnosis, "findings": list(map(list, answer.findings()))},
    )
    assert f"Explains the answeryes: {terms.meaning('explains', 'true')}" in shown
    assert f"Mended when toldno: {terms.meaning('mended', 'false')}" in shown


@pytest.mark.parametrize("page", ["viewer"], indirect=True)
def test_escape_returns_from_a_review_and_from_a_program_to_the_place_in_the_list(
    page, monkeypatch
):
    def leave(screen, by, **params):
        link = go(page, screen, **params).locator("#list a[data-name]").last
        name = link.get_attribute("data-name")
        link.click()
        by()
        page.keyboard.press("Escape")
        assert ready(page, screen).evaluate("document.activeElement.dataset.name") == name
        assert page.evaluate("here().params").items() >= params.items()

    def review():
        ready(page, "answer").keyboard.press("r")
        page.wait_for_selector("#review")
        address = ready(page, "answer").url
        page.keyboard.press("n")
        page.wait_for_url(lambda url: url != address)
        ready(page, "answer")

    monkeypatch.setattr(lists, "_A_PAGE", 2)
    leave("answers", review, diagnosed="true", sort="-tokens", offset="4")
    leave("programs", lambda: ready(page, "program"), model="hasty", sort="-program", offset="2")


@pytest.mark.parametrize("page", ["viewer"], indirect=True)
def test_a_list_offers_a_review_if_any_of_its_pages_has_a_diagnosis(page):
    offer = page.get_by_role("link", name="Review these diagnoses")
    assert set(column(go(page, "answers", sort="verdict"), 1)) == {"✓"}
    assert offer.count() == 1
    assert len(column(go(page, "answers", verdict="correct"), 1)) == 50
    assert offer.count() == 0


def test_an_answer_of_each_kind_opens_and_a_perturbed_one_has_its_original(page, store):
    kinds = """SELECT min(id) AS id, perturbed FROM results
               GROUP BY study, task, perturbed, correct IS NULL"""
    for row in rows(deskcheck.connect(store), kinds):
        assert row["id"] in go(page, "answer", id=row["id"]).inner_text("header")
        assert page.locator("#partner .badge").count() == row["perturbed"]


def test_every_screen_fits_a_phone_and_has_its_contents(page, store):
    name = one(store, "SELECT min(id) FROM diagnoses WHERE study = 'robustness'")
    screens = {"answers": {}, "answer": {"id": name, "review": "on"}}
    if page.evaluate("LIVE"):
        screens |= {"programs": {}, "program": {"dataset": "ours", "problem": "p1"}, "review": {}}
    wide = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    for screen, params in screens.items():
        assert go(page, screen, **params).evaluate("document.documentElement.scrollWidth") <= 390
        boxes = [tab.bounding_box() for tab in page.locator("#tabs a").all()]
        assert len(boxes) > 1 and all(box["x"] + box["width"] <= 390 for box in boxes)
    page.set_viewport_size(wide)
    run, words = (go(page, "answer", id=name).locator(c).bounding_box() for c in (".run", ".words"))
    assert run["x"] + run["width"] < words["x"]


def test_the_theme_follows_the_system_and_the_button(page):
    paper = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) == "rgb(21, 23, 28)"
    page.click("#theme")
    assert page.evaluate(paper) == "rgb(255, 255, 255)"


@pytest.mark.long
def test_long_real_reasoning_opens_at_the_wrong_claim(browser, tmp_path, execute, shared):
    recorded = varied.real_reasoning(shared)
    varied.real_run(tmp_path, execute, recorded)
    [row] = rows(
        deskcheck.connect(tmp_path),
        """SELECT id, reasoning, concat_ws(chr(10), reasoning, response)[span_start + 1:span_end]
           AS claim FROM results JOIN diagnoses USING (id) ORDER BY span_start DESC LIMIT 1""",
    )
    for kind in KINDS:
        with opened(browser, kind, tmp_path, execute) as page:
            mark = go(page, "answer", id=row["id"]).locator("#dialogue mark")
            assert mark.text_content() == row["claim"]
            at, box = mark.bounding_box(), mark.locator("..").bounding_box()
            assert box["y"] <= at["y"] < box["y"] + box["height"]
            shown = page.locator("#dialogue .reasoning").text_content()
            assert len(row["reasoning"]) > 20_000
            assert shown == row["reasoning"] if kind == "viewer" else "characters…]" in shown


@pytest.fixture(scope="module")
def hostile(tmp_path_factory, execute):
    return hostile_store(tmp_path_factory.mktemp("hostile"), execute)


def test_hostile_text_stays_text(browser, hostile, execute):
    for kind in KINDS:
        with opened(browser, kind, hostile, execute) as page:
            assert sorted(column(page, 3)) == sorted(map(printable, NAMES))
            page.select_option("#filters [name=model]", printable(NAMES[1]))
            shows(page, 1)
            page.click("#list a[data-name]")
            said = ready(page, "answer").locator(".passage").all_text_contents()
            assert printable(SAID.strip()) in said
            assert page.inner_text("mark") == "y = 22"
            assert page.inner_text(".code .fault.here").strip() == "y = x * 7"
            assert MARKUP in page.inner_text(".code") and MARKUP in page.inner_text("#variables")
            assert MARKUP in page.title()
            page.click("h1 a")
            assert MARKUP in ready(page, "program" if kind == "viewer" else "answers").inner_text(
                "main"
            )
            assert page.locator("img").count() == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.long
def test_an_empty_store_and_a_run_with_no_answers_yet_say_so(browser, kind, tmp_path):
    Store(tmp_path)
    with opened(browser, kind, tmp_path, None) as page:
        assert page.inner_text("h1") == "This store has no runs"
    record(tmp_path, {checkpoint(None): [..., ...]}, status="started")
    with opened(browser, kind, tmp_path, None) as page:
        shows(page, 0)
        shows(go(page, "answers", search="anything"), 0)
        for tab in page.locator("#tabs a").all_inner_texts():
            go(page, tab.lower())
        assert "no graded answers" in go(page, "results").inner_text("main")


@pytest.mark.long
def test_the_viewer_follows_a_sweep_and_keeps_the_readers_place(browser, tmp_path, execute):
    problems, store = [problem(f"p{n}", LOOP, str(n)) for n in range(45)], Store(tmp_path)

    def halting(asked):
        return FAIL if int(asked.question.case.input) < 5 else oracle(asked)

    with opened(browser, "viewer", tmp_path, execute) as page:
        run_study(tmp_path, execute, "output", problems, {"m": halting})
        shows(page, 40)
        link = page.locator("#list a", has_text="p40")
        link.focus()
        place, address = link.bounding_box(), page.url
        run_study(tmp_path, execute, "output", problems, {"m": oracle})
        run_study(tmp_path, execute, "output", problems[:1], {"later": oracle})
        compaction.compact(store, many=2, grace_seconds=0)
        shows(page, 45)
        expect(page.locator("#run-choice option")).to_have_count(2)
        assert (link.bounding_box(), page.url) == (pytest.approx(place, abs=1), address)
        page.keyboard.press("Enter")
        assert ready(page, "answer").inner_text(".passage.response") == tag(200)


@pytest.mark.long
def test_a_programs_page_sets_models_against_variants_and_inputs(browser, varied_store, execute):
    with opened(browser, "viewer", varied_store, execute) as page:
        assert column(go(page, "programs"), 1) == ["sample_75", "sample_752"]
        page.click("#list a")
        signs = ready(page, "program").locator(".questions a.sign")
        assert signs.count() == one(
            varied_store, "SELECT count(*) FROM results WHERE problem = 'sample_75'"
        )
        assert page.locator("thead .signs").all_inner_texts() == ["brittle", "sound"]
        mixed = page.locator(".questions tr", has_text="several rewrites").locator("a")
        assert mixed.all_inner_texts() == ["✗", "✓"]
        mixed.first.click()
        expect(page.locator("h1")).to_have_text("wrong brittle on sample_75")


def test_diagnoses_are_reviewed_by_keyboard(browser, hostile, execute, tmp_path):
    assert set(terms.MEANINGS["category"]) == set(get_args(Category))
    assert set(terms.MEANINGS["method"]) == {*get_args(Method), "review"}
    folder = shutil.copytree(hostile, tmp_path / "store")
    views, placed = deskcheck.connect(folder), "FROM diagnoses WHERE category = 'computation'"
    first, second, third = rows(views, f"{placed} ORDER BY id LIMIT 3")

    def press(*keys, then):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("header")).to_contain_text(then["id"])
        ready(page, "answer")

    with opened(browser, "viewer", folder, execute) as page:
        go(page, "review", category="computation").keyboard.type("Ada")
        press("Enter", then=first)
        press("a", then=second)
        press("t", *"ok'", "Enter", then=second)
        page.click("summary")  # which must not keep the Enter that follows a pick
        press("3", "a", "ArrowDown", "Enter", then=third)
        assert page.inner_text("#place") == "2 of 4 reviewed"  # though one is no longer of the kind
        position = page.inner_text("#position")
        page.click(".run .code div:nth-child(2)")
        assert page.locator("#picked-line, #position").all_inner_texts() == ["line 2", position]
        press("p", then=second)
        assert "indexing" in page.inner_text("#diagnosis")
        assert "a reviewer corrected" in page.inner_text("#diagnosis")
        page.keyboard.press("Escape")
        assert "Ada" in ready(page, "review").inner_text("#audit")
        page.get_by_role("link", name="2 of 4 reviewed").click()
        shows(page, 2)

    told = "SELECT id, category, line, reviewer, note FROM diagnoses WHERE reviewer NOTNULL"
    assert views.sql(f"{told} ORDER BY id").fetchall() == [
        (first["id"], "computation", first["line"], "Ada", None),
        (second["id"], "indexing", second["line"] + 1, "Ada", "ok'"),
    ]
    audit = "SELECT sum(n), sum(n * precision) FROM diagnosis_audit"
    assert views.sql(audit).fetchall() == [(4, 2)]
