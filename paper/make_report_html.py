"""Write the paper as one page that needs no network, from the committed results."""

import base64
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

import typer
from claims import findings
from drawing import NARROW
from evidence import BASELINE, PAPER, PUBLISHED, RESULTS, Evidence, Missing, millions
from figures import FIGURES
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from verdicts import TOLERANCE

from coev.bench import run_script, write_file

SHIPPED = "shipped"


def named_if_missing(find: Callable[..., Any]) -> Callable[..., Any]:
    def found(*words: Any, **options: Any) -> Any:
        try:
            return find(*words, **options)
        except Missing as gap:
            return f"[{gap}]"

    return found


def explorer_rows(evidence: Evidence) -> list[dict[str, Any]]:
    runs = [(cell, run) for cell, its in evidence.cells.items() for run in its]
    runs += [(f"{SHIPPED}/{run.name.removesuffix(f'_s{run.seed}')}", run) for run in evidence.shipped_runs()]
    return [
        {
            "experiment": cell.partition("/")[0],
            "cell": cell.partition("/")[2],
            "seed": run.seed,
            "network": run.config["network"]["kind"],
            "algo": run.config["algo"] if run.steps else run.config["imitation"]["method"],
            "steps": run.steps,
            "games": run.benchmark_grade.games,
            "gold": [run.benchmark_grade.win_rate, *run.benchmark_grade.ci95],
            "random": [run.grades["random"].win_rate, *run.grades["random"].ci95],
            "gin": [run.benchmark_grade.gin_rate, *run.benchmark_grade.intervals["gin_rate"]],
            "curve": run.curve[:, [0, 2, 3, 4]].round(4).tolist(),
            "config": run.config,
        }
        for cell, run in runs
    ]


def render(evidence: Evidence, for_print: bool = False) -> str:
    """A page `for_print` has neither the figures for a phone nor the table of runs."""

    def picture(name: str, narrow: bool = False) -> str:
        was = NARROW.set(narrow)
        FIGURES[name](evidence).savefig(content := BytesIO(), format="svg", metadata={"Date": None})
        NARROW.reset(was)
        return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"

    def speed(ratio: str) -> str:
        return f"{evidence.measured('speed/engine')['ratios'][ratio]:,.0f}"

    def scaled(width: int | None = None, run: int = -1) -> str:
        """One run of that width, or with none the shipped ace."""
        if width and width not in evidence.scaling():
            raise Missing(f"scaling at width {width}")
        steps, minutes, score = evidence.scaling()[width][run] if width else evidence.scaled_up()
        return f"{score} after {millions(steps)} steps and {minutes:.1f} core-minutes"

    finders = [evidence.score, evidence.gain, evidence.card, evidence.duel, evidence.leduc, evidence.llm, speed]
    finders += [evidence.keep_best_gain, evidence.exploiter, evidence.budget, evidence.core_minutes]
    finders += [evidence.coevolved, evidence.rung, evidence.third_stage, evidence.response, evidence.poker]
    finders += [scaled]
    pages = Environment(loader=FileSystemLoader(PAPER / "templates"), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"rate": "{:.1%}".format, "millions": millions, "figure": lambda x: getattr(x, "figure", x)}
    pages.filters["basis"] = lambda score: getattr(score, "basis", score)
    rows = explorer_rows(evidence)
    return pages.get_template("report.html").render(
        **{find.__name__: named_if_missing(find) for find in finders},
        published=PUBLISHED,
        baseline=BASELINE,
        tolerance=TOLERANCE,
        experiments=dict.fromkeys(row["experiment"] for row in rows),
        for_print=for_print,
        findings=findings(evidence),
        absent=evidence.absent,
        runs=rows,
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
