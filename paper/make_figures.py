"""Draw every figure of the paper, as PDF and PNG, from the committed results."""

from io import BytesIO
from pathlib import Path
from typing import Annotated

import typer
from evidence import PAPER, RESULTS, Evidence
from figures import FIGURES

from coev.bench import run_script, write_file

_UNDATED = {"pdf": {"CreationDate": None}, "png": {}}


def main(
    results: Annotated[Path, typer.Option(exists=True, file_okay=False, show_default="sweep/results")] = RESULTS,
    out: Annotated[Path, typer.Option(file_okay=False, show_default="paper/figures")] = PAPER / "figures",
) -> None:
    evidence = Evidence(results)
    for name, draw in FIGURES.items():
        figure = draw(evidence)
        for kind, metadata in _UNDATED.items():
            figure.savefig(content := BytesIO(), format=kind, metadata=metadata)
            write_file(out / f"{name}.{kind}", content.getvalue())
    print(f"{len(FIGURES)} figures in {out}")
    if evidence.absent:
        print(f"No result for {', '.join(evidence.absent)}")


if __name__ == "__main__":
    run_script(main)
