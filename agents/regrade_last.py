"""What keep-best is worth: grade the last weights of finished runs on the deals that graded their kept ones."""

from itertools import chain
from pathlib import Path

from coev import evaluate
from coev.bench import run_script, save_measurement
from coev.results import read_results


def main(sweeps: list[Path], out: Path | None = None) -> None:
    runs = []
    for sweep in sweeps:
        for run in chain(*read_results(sweep).cells.values()):
            kept = run.benchmark_grade
            last = evaluate(run.file.with_name("last.safetensors"), kept.opponent, kept.game, kept.games, kept.seed)
            name = f"{sweep.name}/{run.name}"
            print(f"{name:<40} kept {kept.win_rate:.1%}, last {last.win_rate:.1%}", flush=True)
            runs.append(
                {"run": name, "steps": run.steps, "games": kept.games, "kept": kept.win_rate, "last": last.win_rate}
            )
    if out:
        save_measurement(out, {"runs": runs})


if __name__ == "__main__":
    run_script(main)
