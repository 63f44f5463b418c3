"""Headless Chromium, for the tests and the benchmark of reports."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

_QUIET = ("gpu", "quic", "sync", "background-networking", "component-update")


def find_chromium() -> str | None:
    """Return the program that SEMAPHONE_CHROMIUM names, or else one on the PATH."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("SEMAPHONE_CHROMIUM") or next(
        filter(None, map(shutil.which, names)), None
    )


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in _QUIET]
        with playwright.chromium.launch(executable_path=find_chromium(), args=flags) as browser:
            yield browser
