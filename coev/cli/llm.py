"""`coev llm`."""

import json
import logging
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from coev.cli.offline import Game
from coev.support.files import expand_home
from coev.support.optional import require

llm_app = typer.Typer(help="Serve a language model to many jobs, and record what it plays.", rich_markup_mode=None)

Registry = Annotated[Path, typer.Option(metavar="DIR", help="A folder that the master, workers and jobs all see.")]
Host = Annotated[str, typer.Option(metavar="H", help="Any but loopback needs a token: COEV_LLM_TOKEN, or DIR/token.")]
Llm = Annotated[str, typer.Argument(metavar="LLM", help="Such as llm:model=qwen2.5:7b.")]
Seed = Annotated[int, typer.Option(metavar="N")]


def _number(help_text: str, metavar: str = "N") -> Any:
    """Read as text and checked with the other settings, so that 2e4 is a count too."""
    return typer.Option(metavar=metavar, help=help_text)


def _prepare_server(name: str, flags: dict[str, Any]) -> dict[str, Any]:
    for module in ("aiohttp", "fastapi", "httpx", "jsonschema", "uvicorn"):
        require(module, f"coev llm {name}")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("coev").setLevel(logging.INFO)
    return {flag: value for flag, value in flags.items() if value is not None}


@llm_app.command("master")
def master_command(
    context: typer.Context,
    registry: Registry,
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", help="0 takes any free one.")] = 11434,
    queue: Annotated[str | None, _number("Requests that may wait for a worker. [default: 512]")] = None,
    max_body: Annotated[str | None, _number("The largest request. [default: 1048576]", "BYTES")] = None,
    timeout: Annotated[str | None, _number("For a request, its wait included. [default: 300]", "SECONDS")] = None,
    worker_timeout: Annotated[
        str | None, _number("A worker that is silent this long loses the request. [default: 120]", "SECONDS")
    ] = None,
    cache: Annotated[str | None, typer.Option(metavar="DIR|off", help="[default: in the registry]")] = None,
    cache_size: Annotated[str | None, _number("The most replies kept. [default: 100000]")] = None,
) -> None:
    """Offer Ollama's API, and share the requests among the registry's workers."""
    flags = _prepare_server("master", context.params)
    from coev.llm.server.master import MasterOptions, run_master

    run_master(MasterOptions.parse(flags))


@llm_app.command("worker")
def worker_command(
    invocation: typer.Context,
    registry: Registry,
    model: Annotated[str, typer.Option(metavar="M", help="One that `ollama pull` has fetched.")],
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", help="0 takes any free one.")] = 0,
    store: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Ollama's models. [default: OLLAMA_MODELS, or ~/.ollama/models]")
    ] = None,
    stage: Annotated[Path | None, typer.Option(metavar="DIR", help="Copy the model to this local disk first.")] = None,
    parallel: Annotated[str | None, _number("Requests served at once. [default: 1]")] = None,
    threads: Annotated[str | None, _number("CPU threads. [default: Ollama's choice]")] = None,
    context: Annotated[str | None, _number("Tokens. Agents must ask for the same. [default: 8192]")] = None,
) -> None:
    """Run one Ollama server, and register it once the model is warm."""
    flags = _prepare_server("worker", invocation.params)
    from coev.llm.server.worker import WorkerOptions, run_worker

    run_worker(WorkerOptions.parse(flags))


@llm_app.command("status")
def status_command(registry: Registry) -> None:
    """Print the master's workers, throughput, latency and cache figures, as JSON."""
    _prepare_server("status", {})
    from coev.llm.server.master import master_statistics

    print(json.dumps(master_statistics(expand_home(registry)), indent=1))


@llm_app.command("collect")
def collect_command(
    llm: Llm,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .safetensors dataset, new or to go on with.")],
    against: Annotated[str | None, typer.Option(metavar="AGENT", help="[default: the model itself]")] = None,
    game: Game = "gin",
    games: Annotated[str, _number("How many the dataset should hold in all.")] = "200",
    save_every: Annotated[str, _number("Games played at once, and then saved.")] = "64",
    seed: Seed = 0,
) -> None:
    """Record a model's games as a model-labelled dataset. The same command again goes on from the last save."""
    from coev.arena.evaluation import describe_usage
    from coev.games.registry import load_game
    from coev.offline.collection import CollectionSettings, collect
    from coev.roster.loading import load_agent

    settings, rules = (
        CollectionSettings.parse({"games": games, "save_every": save_every, "seed": seed}),
        load_game(game),
    )
    player = load_agent(llm, rules)
    for dataset in collect(rules, player, load_agent(against, rules) if against else player, settings, out):
        print(f"{out} holds {len(dataset):,} decisions from {dataset.source['games']:,} games.", flush=True)
    print(describe_usage(player.name, dataset.source["llm"]))


@llm_app.command("export")
def export_command(
    llm: Annotated[str, typer.Argument(help="A model in the process, such as smollm or a run's llm folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    game: Game = "gin",
) -> None:
    """Write a model with its adapter merged in, and a Modelfile for `ollama create`."""
    from coev.roster.loading import load_agent
    from coev.support.optional import require

    require("coev.llm.local.export", "coev llm export").export_merged(load_agent(llm, game), expand_home(out))
    print(f"To serve it: ollama create NAME -f {shlex.quote(str(out / 'Modelfile'))}")


@llm_app.command("pairs")
def pairs_command(
    llm: Llm,
    dataset: Annotated[Path, typer.Argument(help="Any dataset. The positions come from it.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .jsonl file, new or to go on with.")],
    game: Game = "gin",
    pairs: Annotated[str, _number("How many to have asked about in all.")] = "1000",
    template: Annotated[Path | None, typer.Option(metavar="FILE", help="Replaces the shipped pair.txt.")] = None,
    seed: Seed = 0,
) -> None:
    """Have a model score how alike pairs of positions are, for `coev embed`."""
    from coev.games.registry import load_game
    from coev.offline.dataset import load_dataset
    from coev.offline.scoring import ScoringSettings, score_pairs
    from coev.roster.loading import load_agent

    settings, rules = ScoringSettings.parse({"pairs": pairs, "template": template, "seed": seed}), load_game(game)
    positions = load_dataset(dataset, rules)
    scored, failed = score_pairs(load_agent(llm, rules), positions, settings, out)
    print(f"{out} holds {scored:,} model-labelled pairs; {failed:,} got no usable score and were left out.")
