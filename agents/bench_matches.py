"""Play whole matches of standard Gin Rummy against gold and against simple."""

from pathlib import Path

from coev import evaluate
from coev.bench import run_script, save_measurement


def main(agent: str = "ace", matches: int = 6000, seed: int = 1, threads: int = 1, out: Path | None = None) -> None:
    grades = []
    for first, second in ((agent, "gold"), (agent, "simple"), ("simple", "gold")):
        grade = evaluate(first, second, "gin-standard", matches, seed, threads=threads, match_to=100)
        print(grade, flush=True)
        grades.append(grade.model_dump())
    if out:
        save_measurement(out, {"evaluations": grades})


if __name__ == "__main__":
    run_script(main)
