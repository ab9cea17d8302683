"""Retakes the pictures in docs/images. It needs `chromium` on PATH.

python -m docs.screenshot [STORE]

Scripted models answer the starter programs and one more, in STORE if it is named and is not there.
"""

import argparse
import tempfile
from pathlib import Path

from deskcheck.datasets import DatasetEntry, load
from deskcheck.report.document import write_report
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.store.location import Location
from tests.report.browser import chromium, ready, visiting
from tests.report.demonstration import model, sweep
from tests.report.serving import served
from tests.support import oracle, problem, tag

IMAGES = Path(__file__).parent / "images"
SIZE = {"width": 1280, "height": 760}
WEEKLY = problem(
    "weekly",
    "def f(prices):\n    total = 0\n    for price in prices:\n"
    "        total += price * 7\n    return total\n",
    "[12, 18]",
)
SLIP = (
    "total starts at 0.\nFor price = 12, total = 84.\n"
    f"For price = 18, total = 84 + 126 = 200.\n{tag(200)}"
)
STUDIES = {
    "output": {"styles": ["cot"]},
    "robustness": {"inputs": 2, "rewrites": ["misleading_names", "for_to_while", "mix"]},
}


def hasty(asked):
    question = asked.question
    if (question.case.program.problem, question.case.input) != ("weekly", "[12, 18]"):
        return model(0.55, "Hm.")(asked)
    mended = question.details.get("arm") in ("tool", "continue")
    return oracle(asked) if mended or question.case.program.variant == "original" else SLIP


def take(page, name, address, screen, link=None):
    page.goto(address)
    if link:
        ready(page).click(link)
    ready(page, screen).wait_for_function("() => !document.querySelector('[aria-busy]')")
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / f"{name}.png")


def main(store, folder, execute):
    if not Location.of(store).holds_a_store():
        starter = load(DatasetEntry.model_validate("starter"), limit=20).problems
        models = {
            "scripted-a": model(0.9, "Hm."),
            "scripted-b": model(0.75, "Hm."),
            "scripted-c": hasty,
        }
        sweep(store, execute, [WEEKLY, *starter], STUDIES, models, "scripted", diagnose=True)
    report = folder / "report.html"
    report.write_text(write_report(Location.of(store), None, None), encoding="utf-8")
    with (
        served(store, execute) as viewer,
        chromium() as browser,
        visiting(browser, viewer, viewport=SIZE, device_scale_factor=1.5) as (page, _),
    ):
        page.set_viewport_size({**SIZE, "height": 1300})
        take(page, "report", report.as_uri(), "results")
        page.set_viewport_size({**SIZE, "height": 560})
        pairs = "model=scripted-c&study=robustness&against=original"
        take(page, "answers", f"{viewer}#/answers?{pairs}", "answers")
        take(page, "program", f"{viewer}#/program?dataset=ours&problem=weekly", "program")
        page.set_viewport_size({**SIZE, "height": 860})
        page.emulate_media(color_scheme="dark")
        slips = "model=scripted-c&problem=weekly&perturbation=for_to_while"
        take(page, "failure", f"{viewer}#/answers?{slips}", "answer", "#list td a")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", nargs="?", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, open_sandbox("local") as sandbox:
        main(given.store or Path(scratch, "store"), Path(scratch), sandbox.execute)
