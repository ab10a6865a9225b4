"""This system's Chromium, without a screen."""

import shutil
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Whatever Chromium itself might look up, only loopback resolves.
        alone = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        with playwright.chromium.launch(executable_path=CHROMIUM, args=[alone]) as browser:
            yield browser
