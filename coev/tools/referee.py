"""Grade an agent inside another project's Gin Rummy, through `make_player`."""

from enum import StrEnum
from pathlib import Path

from coev import make_player
from coev.bench import run_script, save_measurement
from coev.support.optional import require


class Referee(StrEnum):
    rlcard = "rlcard"
    openspiel = "openspiel"


def main(referee: Referee, agent: str = "ace", games: int = 4000, seed: int = 1, out: Path | None = None) -> None:
    """In RLCard it plays gold. In OpenSpiel it plays SimpleGinRummyBot, and the mean return is points a hand."""
    module = require(f"coev.gin_rummy.referees.{referee}", f"the referee {referee}")
    if referee == Referee.rlcard:
        grade = module.referee_in_rlcard(make_player(agent), make_player("gold"), games, seed)
    else:
        grade = module.referee_in_openspiel(make_player(agent, "gin-standard"), games, seed)
    print(grade.table())
    if out:
        save_measurement(out, {"evaluations": [grade.model_dump()]})


if __name__ == "__main__":
    run_script(main)
