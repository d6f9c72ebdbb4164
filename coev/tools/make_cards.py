"""Write the cards that `coev agents` and `coev benchmark` show. Run it on a quiet machine: it times moves."""

import time
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from coev import evaluate, load_agent, load_game, make_player
from coev.bench import run_script
from coev.gin_rummy.benchmark.cards import CARDS_FILE, Card, Cards, TrainingSummary, read_cards, weights_digest
from coev.gin_rummy.benchmark.protocol import GAMES, PROTOCOL, run_benchmark
from coev.roster.loading import shipped_agents
from coev.support.files import write_json
from coev.support.provenance import provenance
from coev.support.stored import read_stored
from coev.training.result import TrainResult

RESULTS = Path("sweep/results/agents")  # Of the runs that trained the shipped networks.
ABOUT = {
    "ace": "The strongest network that never met gold or simple.",
    "hunter": "It measures how exploitable gold is, so its rates are no measure of fair play.",
    "tactician": "A league of its own snapshots, which favours those that it loses to.",
    "champion": "A short run of plain self-play.",
    "planes": "It reads the published 4 x 52 planes alone, with no hand-made features.",
    "simple": "The EAAI challenge's baseline.",
    "gold": "The published expert.",
    "random": "Any legal move.",
}


def starts_from(result: TrainResult, game: str) -> str | None:
    if result.imitation:
        return f"a clone of {result.imitation['teachers'][0]}"
    start = result.config["init_model"]
    if start in shipped_agents(load_game(game)):
        today = read_stored(RESULTS / game / f"{start}.json", TrainResult)
        if today.config["network"]["kind"] != result.config["network"]["kind"]:
            return f"an earlier {start}"
    return start


def training_summary(name: str, game: str) -> TrainingSummary:
    result = read_stored(RESULTS / game / f"{name}.json", TrainResult)
    return TrainingSummary(
        recipe=f"agents/{game}/{name}.toml",
        starts_from=starts_from(result, game),
        steps=result.steps,
        core_minutes=(result.core_seconds or result.train_seconds * result.threads) / 60,
        opponents={opponent: record["games"] for opponent, record in result.opponents.items()},
        weights=weights_digest(name, load_game(game)),
        kilobytes=round(shipped_agents(load_game(game))[name].stat().st_size / 1000),
    )


def move_ms(name: str, game: str) -> float:
    player, seconds = make_player(name, game), []

    def timed(observation: dict) -> int:
        started = time.perf_counter()
        action = player.act(observation)
        seconds.append(time.perf_counter() - started)
        return action

    evaluate(timed, "gold", game, games=40)
    return 1000 * median(seconds)


def main(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    threads: int = 1,
    out: Annotated[Path, typer.Option(show_default=False, help="By default, the packaged file.")] = CARDS_FILE,
) -> None:
    """The cards of agents that are not named stay as they are."""
    source, old = provenance(), read_cards().games if names else {}
    cards = Cards(protocol=PROTOCOL)
    for game in GAMES:
        shipped, roster = shipped_agents(load_game(game)), cards.games.setdefault(game, {})
        for name in (name for name in ABOUT if name in (*shipped, "simple", "gold", "random")):
            if names and name not in names:
                roster[name] = old[game][name]
                continue
            roster[name] = Card(
                name=load_agent(name, game).name,
                about=ABOUT[name],
                training=training_summary(name, game) if name in shipped else None,
                move_ms=move_ms(name, game),
                grades=run_benchmark(name, game, threads=threads, on_grade=lambda _, grade: print(grade)).grades,
                provenance=source,
            )
    write_json(out, cards.model_dump())


if __name__ == "__main__":
    run_script(main)
