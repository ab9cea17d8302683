"""The manual builds as a site, and the links of the pages outside it lead somewhere too."""

import re
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from tests.docs.pages import DOCS, PAGES, ROOT


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A strict build fails on a broken link or anchor, and on a page that is not in `nav`."""
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    done = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


def links(page):
    """The files, with their anchors, that a page links to or shows."""
    inline = (one for token in MarkdownIt().parse(page.read_text()) for one in token.children or ())
    targets = (one.attrGet("href") or one.attrGet("src") for one in inline)
    local = (target.partition("#") for target in targets if target and "://" not in target)
    return {(page.parent / (name or page.name), anchor) for name, _, anchor in local}


def test_the_site_loads_nothing_from_another_host(site):
    loaded = re.compile(r"<(?:script|link|img|iframe)\b[^>]*\b(?:src|href)=\"([^\"]*)")
    found = {url for page in site.rglob("*.html") for url in loaded.findall(page.read_text())}
    assert found and not [url for url in found if "//" in url]


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md"])
def test_links_from_outside_the_site(name, site):
    for path, anchor in links(ROOT / name):
        assert path.exists()
        if anchor and path.is_relative_to(DOCS):
            built = site / path.relative_to(DOCS).with_suffix(".html")
            assert f'id="{anchor}"' in built.read_text(), f"{path.name} has no #{anchor}"


@pytest.mark.parametrize("contents", [ROOT / "README.md", DOCS / "index.md"], ids=lambda p: p.name)
def test_every_page_is_listed(contents):
    pages = {page for page in PAGES if page.is_relative_to(DOCS)} - {DOCS / "index.md"}
    assert not pages - {path for path, _ in links(contents)}


def test_every_guide_has_a_test_that_follows_it():
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*guide.py"))
    assert not [page for page in DOCS.glob("guides/*.md") if f'"guides/{page.name}"' not in tests]
