"""Grade a language model: its win rates, seconds a move, fallbacks, cache hits and position bias."""

import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from coev import CoevError, evaluate, load_agent
from coev.agents.base import Agent
from coev.arena.intervals import mean_interval, rate_interval
from coev.cli.script import run_script
from coev.support.files import read_json
from coev.support.provenance import save_measurement

Deal = dict[str, Any]


def play_deal(llm: Agent, opponent: str, seed: int) -> Deal:
    replies: list[dict[str, Any]] = []
    llm.on_reply = replies.append
    grade = evaluate(llm, opponent, games=2, seed=seed)
    chosen = [reply for reply in replies if reply.get("choice")]
    usage = grade.llm["agent"]
    return usage | {
        "opponent": opponent,
        "seed": seed,
        "games": grade.games,
        "wins": round(grade.win_rate * grade.games),
        "losses": round(grade.loss_rate * grade.games),
        "open_moves": usage["moves"] - usage["forced"],
        "asked": usage["moves"] - usage["forced"] - usage["cached"],
        "chosen": len(chosen),
        "first_listed": sum(reply["choice"] == reply["listed"][0] for reply in chosen),
        "first_listed_by_chance": sum(1 / len(reply["listed"]) for reply in chosen),
    }


def ratio(deals: list[Deal], events: str, trials: str, mean: bool = False) -> dict[str, Any]:
    totals, counts = (np.array([deal[name] for deal in deals], float) for name in (events, trials))
    if not counts.sum():
        return {"value": None, "ci95": None, "of": 0}
    value, interval = mean_interval(totals, counts) if mean else rate_interval(totals, counts, len(deals))
    return {"value": value, "ci95": interval, "of": int(counts.sum())}


def summary(deals: list[Deal]) -> dict[str, Any]:
    against = {deal["opponent"]: [d for d in deals if d["opponent"] == deal["opponent"]] for deal in deals}
    return {
        **{f"win rate against {name}": ratio(its, "wins", "games") for name, its in against.items()},
        **{f"loss rate against {name}": ratio(its, "losses", "games") for name, its in against.items()},
        "seconds a move": ratio(deals, "seconds", "asked", mean=True),
        "fallback rate": ratio(deals, "fallbacks", "open_moves"),
        "cache hit rate": ratio(deals, "cached", "open_moves"),
        "first listed move chosen": ratio(deals, "first_listed", "chosen"),
        "first listed move by chance": ratio(deals, "first_listed_by_chance", "chosen", mean=True),
    }


def main(
    out: Annotated[Path, typer.Option(help="Written after each deal. The same command again goes on from there.")],
    llm: Annotated[str, typer.Option(help="With concurrency=1, no queue adds to the seconds.")] = "llm:concurrency=1",
    against: Annotated[list[str], typer.Option(metavar="DEALS:AGENT")] = ["50:random", "50:gold", "50:tactician"],  # noqa: B006
    seconds: Annotated[float | None, typer.Option(help="Start no deal after this long.")] = None,
) -> None:
    agent, started = load_agent(llm), time.monotonic()
    stored = read_json(out, "coev-measurement/1") if out.exists() else {"model": agent.identity(), "deals": []}
    if stored.get("model") != agent.identity():
        raise CoevError(f"{out} is of another model, or other options; choose another file")
    deals = stored["deals"]
    wanted = [
        (seed, name) for count, _, name in (text.partition(":") for text in against) for seed in range(int(count))
    ]
    for seed, opponent in sorted(set(wanted) - {(deal["seed"], deal["opponent"]) for deal in deals}):
        deals.append(play_deal(agent, opponent, seed))
        save_measurement(out, {"model": agent.identity(), "summary": summary(deals), "deals": deals})
        if seconds is not None and time.monotonic() - started > seconds:
            break
    for name, figure in summary(deals).items():
        print(f"{name}: {figure}")


if __name__ == "__main__":
    run_script(main)
