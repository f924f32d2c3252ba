"""A page in the Chromium on PATH, for the tests that drive a browser."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

# Chromium would otherwise contact its maker's hosts at every start.
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def browser_page(width=1200, height=800):
    """Yield a Playwright page. A script error or a request that leaves loopback fails the test."""
    faults = []

    def keep_local(route):
        url = urlsplit(route.request.url)
        if url.scheme == "file" or url.hostname in ("127.0.0.1", "localhost"):
            route.continue_()
        else:
            faults.append(f"request for {route.request.url}")
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.route("**/*", keep_local)
        page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
        yield page
    assert not faults
