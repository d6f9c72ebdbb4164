import os
import shutil
import signal
import subprocess
import sys

import pytest
from hypothesis import settings

# Tests run side by side, and torch's threads would spin while they wait for a core.
os.environ |= {"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}
# A shell's background job ignores Ctrl-C, and so would the programs that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skips_in_ci((yield))


def _no_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI installs every service, so a skip is a failure: {report.longrepr}"
    return report


@pytest.fixture
def coev(capsys):
    """Runs the command in this process, which saves importing torch again, and gives its status and output."""
    from coev.cli import main

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return subprocess.CompletedProcess(words, stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def start_coev():
    """Starts the command as a process of its own, and ends it if the test does not."""
    started = []

    def start(*words, **options):
        command = [sys.executable, "-m", "coev", *map(str, words)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def driver():
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def chromium(driver):
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    return driver.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="module")
def firefox(driver):
    """The system's own, which is driven by WebDriver BiDi."""
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox on PATH")
    return driver.firefox.launch(executable_path=path, channel="moz-firefox")
