"""Retakes a picture in docs/images from a store's latest run. It needs `chromium` on PATH.

python -m docs.screenshot STORE [report|failure]
"""

import argparse
import tempfile
from pathlib import Path

from deskcheck.cli import main
from tests.report.browser import chromium, visiting

IMAGES = Path(__file__).parent / "images"
SIZE = {"width": 1280, "height": 760}


def report(page, path):
    """The findings, and the figures that fit under them."""
    boxes = [figure.bounding_box() for figure in page.locator("figure").all()]
    ends = [box["y"] + box["height"] + 20 for box in boxes]
    height = max([end for end in ends if end < 1300] or ends[:1] or [SIZE["height"]])
    page.screenshot(path=path, full_page=True, clip={**SIZE, "x": 0, "y": 0, "height": height})


def failure(page, path):
    """The surest diagnosis among those that mark a claim."""
    name = page.evaluate("""DATA.failures
        .filter((failure) => failure.diagnosis?.span_start != null)
        .sort((a, b) => b.diagnosis.confidence - a.diagnosis.confidence)[0]?.keys.id""")
    if not name:
        raise SystemExit("no failure in this run has a wrong claim marked")
    page.emulate_media(color_scheme="dark")
    page.fill("#filters [name=search]", name)
    page.click("#list button")
    page.locator("dialog").screenshot(path=path)


if __name__ == "__main__":
    pictures = {"report": report, "failure": failure}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("picture", nargs="?", choices=pictures, default="report")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        html = Path(folder, "report.html")
        if status := main(["report", "--store", arguments.store, "--out", str(html)]):
            raise SystemExit(status)
        with (
            chromium() as browser,
            visiting(browser, viewport=SIZE, device_scale_factor=1.5) as (page, _),
        ):
            page.goto(html.as_uri())
            pictures[arguments.picture](page, IMAGES / f"{arguments.picture}.png")
