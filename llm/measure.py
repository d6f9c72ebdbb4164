"""Grade a language model: its win rates, seconds a move, fallbacks, cache hits and position bias."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from coev import Agent, CoevError, evaluate, load_agent
from coev.bench import read_measurement, run_script, save_measurement
from coev.stats import Estimate, mean, rate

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


def ratio(deals: list[Deal], events: str, trials: str, estimate: Callable[..., Estimate] = rate) -> dict[str, Any]:
    totals, counts = ([deal[name] for deal in deals] for name in (events, trials))
    if not sum(counts):
        return {"value": None, "ci95": None, "of": 0}
    value, low, high = estimate(totals, counts)
    return {"value": value, "ci95": None if low is None else (low, high), "of": sum(counts)}


def summary(deals: list[Deal]) -> dict[str, Any]:
    against = {deal["opponent"]: [d for d in deals if d["opponent"] == deal["opponent"]] for deal in deals}
    return {
        **{f"win rate against {name}": ratio(its, "wins", "games") for name, its in against.items()},
        **{f"loss rate against {name}": ratio(its, "losses", "games") for name, its in against.items()},
        "seconds a move": ratio(deals, "seconds", "asked", mean),
        "fallback rate": ratio(deals, "fallbacks", "open_moves"),
        "cache hit rate": ratio(deals, "cached", "open_moves"),
        "first listed move chosen": ratio(deals, "first_listed", "chosen"),
        "first listed move by chance": ratio(deals, "first_listed_by_chance", "chosen", mean),
    }


def main(
    out: Annotated[Path, typer.Option(help="Written after each deal. The same command again goes on from there.")],
    llm: Annotated[str, typer.Option(help="With concurrency=1, no queue adds to the seconds.")] = "llm:concurrency=1",
    against: Annotated[list[str], typer.Option(metavar="DEALS:AGENT")] = ["50:random", "50:gold", "50:tactician"],  # noqa: B006
    seconds: Annotated[float | None, typer.Option(help="Start no deal after this long.")] = None,
) -> None:
    agent, started = load_agent(llm), time.monotonic()
    if not hasattr(agent, "identities"):
        raise CoevError(f"{llm} is not a language model; name one, as in llm:model=qwen2.5:7b")
    model, *former = agent.identities()
    stored = read_measurement(out) if out.exists() else {"model": model, "deals": []}
    if stored.get("model") not in (model, *former):
        raise CoevError(f"{out} is of another model, or other options; choose another file")
    deals = stored["deals"]
    wanted = [
        (seed, name) for count, _, name in (text.partition(":") for text in against) for seed in range(int(count))
    ]
    for seed, opponent in sorted(set(wanted) - {(deal["seed"], deal["opponent"]) for deal in deals}):
        deals.append(play_deal(agent, opponent, seed))
        save_measurement(out, {"model": model, "summary": summary(deals), "deals": deals})
        if seconds is not None and time.monotonic() - started > seconds:
            break
    for name, figure in summary(deals).items():
        print(f"{name}: {figure}")


if __name__ == "__main__":
    run_script(main)
