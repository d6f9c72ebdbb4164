"""Write the paper as one page that needs no network, from the committed results."""

import base64
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

import typer
from claims import findings
from evidence import BASELINE, EXPERIMENTS, PAPER, PUBLISHED, RESULTS, Evidence, Missing, millions
from figures import FIGURES
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from verdicts import TOLERANCE

from coev.bench import run_script, write_file


def named_if_missing(find: Callable[..., Any]) -> Callable[..., Any]:
    def found(*words: Any, **options: Any) -> Any:
        try:
            return find(*words, **options)
        except Missing as gap:
            return f"[{gap}]"

    return found


def explorer_rows(evidence: Evidence) -> list[dict[str, Any]]:
    return [
        {
            "experiment": cell.partition("/")[0],
            "cell": cell.partition("/")[2],
            "seed": run.seed,
            "network": run.config["network"]["kind"],
            "algo": run.config["algo"],
            "steps": run.steps,
            "games": run.benchmark_grade.games,
            "gold": [run.benchmark_grade.win_rate, *run.benchmark_grade.ci95],
            "random": [run.grades["random"].win_rate, *run.grades["random"].ci95],
            "gin": [run.benchmark_grade.gin_rate, *run.benchmark_grade.intervals["gin_rate"]],
            "curve": run.curve[:, [0, 2, 3, 4]].round(4).tolist(),
            "config": run.config,
        }
        for cell, runs in evidence.cells.items()
        for run in runs
    ]


def render(evidence: Evidence) -> str:
    def picture(name: str) -> str:
        FIGURES[name](evidence).savefig(content := BytesIO(), format="svg", metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"

    def speed(ratio: str) -> str:
        return f"{evidence.measured('speed/engine')['ratios'][ratio]:,.0f}"

    finders = [evidence.score, evidence.gain, evidence.card, evidence.duel, evidence.leduc, evidence.llm, speed]
    finders += [evidence.keep_best_gain, evidence.exploiter, evidence.budget, evidence.core_minutes]
    finders += [evidence.coevolved, evidence.rung, evidence.third_stage]
    pages = Environment(loader=FileSystemLoader(PAPER / "templates"), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"rate": "{:.1%}".format, "millions": millions, "figure": lambda x: getattr(x, "figure", x)}
    return pages.get_template("report.html").render(
        **{find.__name__: named_if_missing(find) for find in finders},
        published=PUBLISHED,
        baseline=BASELINE,
        tolerance=TOLERANCE,
        experiments=EXPERIMENTS,
        findings=findings(evidence),
        absent=evidence.absent,
        runs=explorer_rows(evidence),
        picture=picture,
    )


def main(
    results: Annotated[Path, typer.Option(exists=True, file_okay=False, show_default="sweep/results")] = RESULTS,
    out: Annotated[Path, typer.Option(dir_okay=False, show_default="paper/report.html")] = PAPER / "report.html",
) -> None:
    write_file(out, render(Evidence(results)))
    print(out)


if __name__ == "__main__":
    run_script(main)
