"""The docs as a reader meets them: the site builds, and the code of the teaching pages runs as it is written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import coev

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def follow(page, folder):
    """Save each block whose first line names a file, and run the others. Gives what they printed."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S):
        if named := re.match(r"# (\w+\.\w+)\n", code):
            (folder / named[1]).write_text(code)
            continue
        command = {"sh": ["bash", "-ec", code], "python": [sys.executable, "-c", code]}[language]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        printed += done.stdout
    return printed


@pytest.mark.long
def test_the_tutorial_leads_from_a_first_run_to_a_figure(tmp_path):
    printed = follow("tutorial.md", tmp_path)
    assert float(re.search(r"wins ([\d.]+)% of 20,000 games against gold", printed)[1]) > 50
    assert "passed every check" in printed
    assert len(list(tmp_path.glob("runs/networks/*/result.json"))) == 6
    assert (tmp_path / "entropy.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.long
@pytest.mark.parametrize(
    ("page", "said"),
    [
        ("extending.md", "Lowest wins"),
        ("teams.md", "random / random has a mean return of"),
        ("export.md", "ace plays"),
        ("populations.md", "has an exploitability of"),
    ],
)
def test_a_guide_runs_as_it_is_written(tmp_path, page, said):
    assert said in follow(page, tmp_path)


def test_the_site_builds_with_no_broken_link_and_documents_every_public_name_and_field(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path], cwd=ROOT, check=True)
    reference = (tmp_path / "api.html").read_text()
    assert [name for name in coev.__all__ if f'id="coev.{name}"' not in reference] == []
    assert "--overwrite" in (tmp_path / "commands.html").read_text()
    fields = (ROOT / "docs/config.md").read_text()
    assert [name for name in coev.CoevConfig.model_fields if not re.search(rf"`{name}[`.]", fields)] == ["format"]
