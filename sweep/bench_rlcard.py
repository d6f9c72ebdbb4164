"""Grade an agent against gold inside RLCard's own env, through `make_player`."""

from pathlib import Path

from coev import make_player
from coev.cli.script import run_script
from coev.gin_rummy.referees.rlcard import referee_in_rlcard
from coev.support.provenance import save_measurement


def main(agent: str = "ace", games: int = 6000, seed: int = 1, out: Path | None = None) -> None:
    grade = referee_in_rlcard(make_player(agent), make_player("gold"), games, seed)
    print(grade.table())
    if out:
        save_measurement(out, {"evaluations": [grade.model_dump()]})


if __name__ == "__main__":
    run_script(main)
