"""The system's Chromium, kept from calling home."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        yield browser
        browser.close()


@contextmanager
def visiting(browser, server=None, **options):
    """A page, and a list of all that it must not cause. It may ask only `server` for anything."""
    page, complaints = browser.new_page(**options), []

    def requested(request):
        allowed = ("data:", "blob:", server or "data:")
        if not request.is_navigation_request() and not request.url.startswith(allowed):
            complaints.append(request.url)

    page.set_default_timeout(120_000)
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", requested)
    yield page, complaints
    page.close()


def ready(page, screen=""):
    """Waits until a screen has come in whole."""
    page.wait_for_selector(f"body[data-ready='{screen}']" if screen else "body[data-ready]")
    return page
