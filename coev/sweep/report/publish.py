"""Rebuilds a sweep's report, and then runs the user's command for passing it on."""

import os
import signal
import subprocess
from pathlib import Path

from filelock import FileLock

from coev.sweep.frozen import Sweep
from coev.sweep.report.writing import write_report

_PUBLISH_SECONDS = 600


def publish(path: Path) -> str:
    """Says what was done. A command that fails or hangs is reported, and costs the sweep nothing."""
    sweep = Sweep.open(path)
    with FileLock(sweep.path / ".publish.lock"):  # So that a stale report never lands on top of a fresh one.
        report = write_report(sweep.path)
        news = "\n".join([*(f"coev: {warning}" for warning in report.warnings), f"Report: {report.page}"])
        if not sweep.frozen.publish:
            return news
        environment = os.environ | {"COEV_SWEEP": str(sweep.path)}
        command = subprocess.Popen(
            sweep.frozen.publish, shell=True, env=environment, stdin=subprocess.DEVNULL, start_new_session=True
        )
        try:
            status = command.wait(_PUBLISH_SECONDS)
        except subprocess.TimeoutExpired:
            return f"{news}\nThe publish command was stopped after {_PUBLISH_SECONDS} s."
        finally:
            if command.poll() is None:
                os.killpg(command.pid, signal.SIGKILL)
                command.wait()
    return f"{news}\nThe publish command failed with status {status}." if status else f"{news}\nPublished."
