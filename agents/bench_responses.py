"""How much of the exact exploitability does a trained best response find, with its default budget?"""

from pathlib import Path

from coev import CoevConfig, exploit, train
from coev.bench import run_script, save_measurement

GAMES = ("openspiel:kuhn_poker", "leduc", "openspiel:liars_dice")


def main(out: Path, runs: Path = Path("runs/responses")) -> None:
    rows = []
    for game in GAMES:
        agents = {"random": "random"}
        for algo, steps in (("ppo", 200_000), ("mmd", 2_000_000)):
            folder = runs / f"{game.rpartition(':')[2]}-{algo}"
            config = CoevConfig(game=game, algo=algo, total_steps=steps, threads=1, curve_points=1, out_dir=folder)
            agents[f"{algo}, {steps:,} steps"] = train(config, progress=False).out_dir
        for name, agent in agents.items():
            exact = exploit(agent, game).exploitability
            found = exploit(agent, game, approximate=True, training={"threads": 1}, progress=False)
            print(f"{game:<22}{name:<22}{exact:8.4f}{found.exploitability:8.4f}{found.exploitability / exact:6.0%}")
            rows.append({"game": game, "agent": name, "exact": exact, "trained": found.model_dump(mode="json")})
    save_measurement(out, {"rows": rows})


if __name__ == "__main__":
    run_script(main)
