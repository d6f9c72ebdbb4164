"""Play an agent against OpenSpiel's SimpleGinRummyBot inside OpenSpiel's own game, through `make_player`."""

from pathlib import Path

from coev import make_player
from coev.cli.script import run_script
from coev.gin_rummy.referees.openspiel import referee_in_openspiel
from coev.support.provenance import save_measurement


def main(agent: str = "ace", games: int = 4000, seed: int = 1, out: Path | None = None) -> None:
    """The mean return is points a hand."""
    grade = referee_in_openspiel(make_player(agent, "gin-standard"), games, seed)
    print(grade.table())
    if out:
        save_measurement(out, {"evaluations": [grade.model_dump()]})


if __name__ == "__main__":
    run_script(main)
