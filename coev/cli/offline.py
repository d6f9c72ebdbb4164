"""`coev record` and `coev embed`."""

from pathlib import Path
from typing import Annotated

import typer

from coev.cli.options import GAME_HELP, read_changes
from coev.support.errors import CoevError
from coev.support.files import make_folder

Game = Annotated[str, typer.Option(help=GAME_HELP)]
Out = Annotated[Path, typer.Option(metavar="FILE", help="A new .safetensors file.")]


def record_command(
    agent: Annotated[str, typer.Argument(metavar="A", help="The agent whose decisions are kept.")],
    opponent: Annotated[str, typer.Argument(metavar="B", help="The agent that fills every other seat.")],
    out: Out,
    game: Game = "gin",
    games: Annotated[str, typer.Option(metavar="N")] = "2000",
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    threads: Annotated[int, typer.Option(metavar="N")] = 1,
    openings: Annotated[int, typer.Option(metavar="N", help="Start each game with N random moves.")] = 0,
) -> None:
    """Record A's games against B as a dataset, for imitation, offline RL or an embedding."""
    from coev.arena.evaluation import describe_usage
    from coev.games.registry import load_game
    from coev.offline.recording import RecordingSettings, record
    from coev.roster.loading import load_agent

    settings = RecordingSettings.parse({"games": games, "seed": seed, "threads": threads, "openings": openings})
    rules = load_game(game)
    players = load_agent(agent, rules), load_agent(opponent, rules)
    _make_room(out)
    dataset = record(rules, *players, settings)
    dataset.save(out)
    print(f"Recorded {len(dataset):,} decisions from {dataset.source['games']:,} games: {out}")
    if "llm" in dataset.source:
        print(describe_usage("The language model", dataset.source["llm"]))


def embed_command(
    source: Annotated[Path, typer.Argument(help="A dataset, or a .jsonl file of scored pairs.")],
    out: Out,
    game: Game = "gin",
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="FIELD=VALUE", help="hidden, window, epochs, batch_size, learning_rate or seed."),
    ] = None,
) -> None:
    """Learn an embedding of observations, for use as network.embedding."""
    from coev.games.registry import load_game
    from coev.offline.embeddings import EmbeddingSettings, learn_embedding
    from coev.support.threads import torch_threads

    settings, rules = EmbeddingSettings.parse(read_changes(changes)), load_game(game)
    _make_room(out)
    with torch_threads(1):
        report = learn_embedding(source, out, rules, settings)
    for name, value in report.items():
        print(f"{name.replace('_', ' ')}: {value:{'.4f' if isinstance(value, float) else ''}}")
    print(f"Saved {out}")


def _make_room(out: Path) -> None:
    if out.exists():
        raise CoevError(f"{out} already exists; choose another file, or delete it")
    make_folder(out.parent)
