"""Chromium, and things in the console's pages."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


def row(page, text):
    return page.locator("[data-row]", has_text=text)


def follow(link):
    """A test can read a page, and press keys in it, before it is shown. A person cannot."""
    with link.page.expect_event("load"):
        link.click()


def sign_in(page, secret):
    page.get_by_label("Token").fill(secret)
    follow(page.get_by_role("button", name="Sign in"))


@contextmanager
def chromium():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if found is None:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)
