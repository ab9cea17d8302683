"""The viewer's screens of runs, results and comparisons, in a real browser."""

import socket
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from deskcheck.pipeline.plans import Recipe, write_plan
from deskcheck.pipeline.prices import Prices
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.report.comparing import compare
from deskcheck.report.reader import Reader
from deskcheck.store.files import Store
from deskcheck.store.location import Location
from deskcheck.store.lock import exclusive
from deskcheck.studies import STUDIES
from tests.graded import checkpoint, record
from tests.report.browser import ready, visiting
from tests.report.demonstration import sweep
from tests.report.serving import served
from tests.support import ENVIRONMENT, ask_scripted, oracle, problem, tag

expect.set_options(timeout=120_000)


@pytest.fixture
def view(browser, execute):
    with ExitStack() as stack:

        def open_viewer(folder, screen=""):
            url = stack.enter_context(served(folder, execute))
            page, complaints = stack.enter_context(visiting(browser, url))
            page.goto(f"{url}#/{screen}")
            opened.append(complaints)
            return ready(page)

        opened = []
        yield open_viewer
        assert not any(opened)


def right(count, size=100):
    return [1] * count + [0] * (size - count)


def changes(page):
    return [cell.strip() for cell in page.locator(".changes td").all_inner_texts()]


@pytest.mark.long
def test_a_run_is_followed_from_an_empty_store_until_its_driver_dies(
    tmp_path, view, execute, context
):
    store = Store(tmp_path)
    page = view(tmp_path)
    assert page.inner_text("h1") == "This store has no runs"

    study = STUDIES["output"]
    recipe = Recipe("ours", "1", "output", study.options(), 0)
    plan = recipe.plan(ENVIRONMENT, store)
    problems = [problem(f"p{n}", "def f(x):\n    return x\n", str(n)) for n in range(4)]
    write_plan(store, plan, study.questions(problems, study.options(), context))
    # Each scripted answer is one token, so four of them cost 2.
    a, b = (RunModel(name, {"is": name}, prices=Prices(0, 500_000)) for name in "ab")
    run = Run(store, "nightly", [recipe], [a, b], {}, ENVIRONMENT)
    with exclusive(store.location, run.id, lambda: None):
        run.start()
        run.list_plan(plan)
        expect(page.locator(".run-status")).to_have_text("running")
        page.get_by_role("link", name="nightly").click()
        expect(page.locator(".no-findings")).to_be_visible()

        ask_scripted(run, a, plan, oracle, execute)
        expect(page.locator(".findings")).to_contain_text("a gets 100.0% of 4 answers right.")
        expect(page.locator("#ranking .mark")).to_have_count(1)
        expect(page.locator("#findings")).to_contain_text("The run still lacks 4 answers.")

        page.go_back()
        row = {"attempt": run.attempt, "since": datetime.now(UTC), "host": socket.gethostname()}
        row |= {"model": "a", "done": 3, "known": 4, "failed": 0, "replicas": 2, "loads": 1}
        row |= {"loading_seconds": 60, "working_seconds": 7200, "idle_seconds": 240}
        run.append("progress", [row | {"seconds_left": 36_000, "plans_left": 0}])
        card = page.locator(".run-card")
        expect(card.locator("dd")).to_contain_text(["4 of 8", "2.00", "2 h 5 min"])
        expect(card.locator("td")).to_have_text(["a", "", "3 of 4", "0", "2"])
        expect(card).to_contain_text(" min is left.")
        run.append("progress", [row | {"done": 4, "seconds_left": 0, "plans_left": 0}])
        expect(card).to_contain_text("No request is waiting.")
    expect(page.locator(".run-status")).to_have_text("stopped")
    assert "Run the sweep again to resume it" in card.inner_text()


def test_two_checkpoints_agree_with_the_command_and_lead_to_the_flipped_questions(tmp_path, view):
    later = [0] * 30 + right(35, 70)
    record(tmp_path, {checkpoint(0): right(60), checkpoint(10): right(55)})
    record(tmp_path, {checkpoint(20): later})
    page = view(tmp_path, "compare")
    assert page.locator("h2").first.inner_text() == "ours@20 against ours@0"
    assert changes(page)[:6] == ["ours · output · direct", "30", "5", "60.0%", "35.0%", "worse"]
    with Reader(Location.of(tmp_path)) as reader:
        [true] = compare(reader, "ours@20", "ours@0").differences
    assert changes(page)[6] == f"{100 * true.detectable:.1f} points"
    interval = f"{100 * true.low:.1f} to {100 * true.high:.1f}".replace("-", "−")
    assert interval in page.text_content(".chart")

    page.get_by_role("link", name="30", exact=True).click()
    ready(page, "answers")
    expect(page.locator(".tabs [aria-pressed=true]")).to_contain_text("does better 30")
    page.go_back()
    ready(page, "compare").get_by_role("button", name="Swap").click()
    expect(page.locator(".changes td")).to_contain_text(["5", "30", "35.0%", "60.0%", "better"])


@pytest.mark.long
def test_a_repair_that_was_told_the_answer_and_a_review_of_an_unknown_are_counted_apart(
    tmp_path, execute, view
):
    def model(asked):
        last_step = asked.question.case.program.problem == "slip"
        return ("2 + 3 = 6" if last_step else "A guess.") + "\n" + tag(6)

    problems = [problem("slip", "def f(a, b):\n    return a + b\n", "2, 3")]
    problems += [problem("guess", "def f(a):\n    return [a]\n", "1")]
    sweep(tmp_path, execute, problems, {"output": {"styles": ["cot"]}}, {"m": model}, diagnose=True)
    page = view(tmp_path, "answers")
    page.get_by_role("link", name="slip", exact=True).click()
    told = ready(page, "answer").locator(".repair > summary", has_text="was told the answer")
    assert told.locator("b").all_inner_texts() == ["continue"]

    page.get_by_role("link", name="Review", exact=True).click()
    ready(page, "review").keyboard.type("Ada")
    page.keyboard.press("Enter")
    for done in range(2):
        expect(page.locator("#place")).to_have_text(f"{done} of 2 reviewed")
        page.keyboard.press("1")  # computation, which is right of one and new to the other
        page.keyboard.press("Enter")
    cells = ready(page, "review").locator("#audit tbody tr").first.locator("td").all_inner_texts()
    assert (*cells[:6], cells[7]) == ("Ada", "m", "category", "2", "1", "100.0%", "50.0%")


@pytest.mark.long
def test_a_point_of_the_change_from_the_baseline_opens_that_comparison(tmp_path, view):
    record(tmp_path, {checkpoint(0): right(60), checkpoint(10): right(40)})
    record(tmp_path, {checkpoint(0, "other"): right(10), checkpoint(20): right(70)})
    page = view(tmp_path, "runs")
    page.locator("#all_history a[aria-label^='ours@10 against']").click()
    assert changes(ready(page, "compare"))[1:5] == ["20", "0", "60.0%", "40.0%"]


def test_two_runs_are_compared_model_by_model(tmp_path, view):
    def models(weights, **scores):
        return {checkpoint(None, name, name + weights): right(n) for name, n in scores.items()}

    record(tmp_path, models("old", a=50, b=20))
    record(tmp_path, models("new", a=48, b=60))
    page = view(tmp_path, "runs")
    page.get_by_role("link", name="Compare with the run before").click()
    assert changes(ready(page, "compare"))[1:6] == ["0", "40", "20.0%", "60.0%", "better"]
    page.locator(".contents").get_by_role("link", name="a", exact=True).click()
    expect(page.locator(".changes td")).to_contain_text(["50.0%", "48.0%", "no clear change"])


@pytest.mark.long
def test_a_comparison_that_cannot_be_made_says_why(tmp_path, view):
    record(tmp_path, {checkpoint(None, "a"): right(5, 10)})
    page = view(tmp_path, "compare")
    assert "nothing to set beside this yet" in page.inner_text("main")
    record(tmp_path, {checkpoint(None, "b"): right(5, 10)}, datasets=["theirs"])
    expect(page.locator(".caution")).to_contain_text("share no question")

    unfinished = {checkpoint(1): right(50), checkpoint(2): [1] * 40 + [...] * 60}
    page.select_option("#run-choice select", f"test · {record(tmp_path, unfinished)[:6]}")
    expect(page.locator(".caution")).to_contain_text("both answered 40 of 100 questions")
    assert "not judged" in changes(page)


OVERTAKEN = """async () => {
    const [replies, drawn, real] = [[], [], window.fetch];
    window.fetch = (url, ...more) =>
        url.includes("slow") ? new Promise((give) => replies.push(give)) : real(url, ...more);
    const ask = asker("slow", (reply) => drawn.push(reply));
    const first = ask({}).then(() => [...drawn]);
    ask({});
    replies[0]({ ok: true, json: () => "older" });
    await new Promise((later) => setTimeout(later));
    replies[1]({ ok: true, json: () => "newer" });
    return first;
}"""


def test_a_screen_whose_request_is_overtaken_goes_on_only_once_it_is_drawn(tmp_path, view):
    Store(tmp_path)
    assert view(tmp_path).evaluate(OVERTAKEN) == ["newer"]


def test_a_screen_is_asked_for_once_while_the_store_does_not_change(tmp_path, view):
    record(tmp_path, {checkpoint(0): right(50)})
    page, asked = view(tmp_path, "answers"), []
    page.on("request", lambda request: asked.append(request.url.partition("/api/")[2]))
    page.reload()
    while asked.count("pulse?") < 3:
        page.wait_for_event("request")
    assert sum(url.startswith("answers?") for url in asked) == 1
