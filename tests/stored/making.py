"""What the make scripts share."""

import json
import subprocess
import sys
from pathlib import Path


class Stop(Exception):
    pass


def stop(progress):
    raise Stop


def coev(command):
    subprocess.run([sys.executable, "-m", "coev", *command.split()], check=True)


def forget_workdir(sweep):
    """So that the sweep opens wherever a test copies it. Gives its cells."""
    file = Path(sweep, "sweep.json")
    frozen = json.loads(file.read_text())
    for cell in frozen["cells"].values():
        cell["workdir"] = "."
    file.write_text(json.dumps(frozen))
    return frozen["cells"]
