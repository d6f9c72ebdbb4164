"""Learn a belief over the rival's cards from self-play, and grade it beside the uniform one on other deals."""

from pathlib import Path

from coev import load_agent, load_game
from coev.bench import run_script, save_measurement
from coev.gin_rummy.belief.model import uniform_belief
from coev.gin_rummy.belief.training import fit_belief, log_losses, self_play
from coev.support.seeds import Stream


def main(
    weights: Path,
    game: str = "gin",
    agent: str = "tactician:sample=true",
    games: int = 60_000,
    epochs: int = 1,
    held_out: int = 4000,
    seed: int = 0,
    out: Path | None = None,
) -> None:
    """Writes the belief to WEIGHTS. Gold's games grade it too, to show how it carries over; they never teach it."""
    rules = load_game(game)
    histories = self_play(rules, load_agent(agent, rules), games, seed, Stream.TRAINING)
    belief = fit_belief(histories, epochs, seed)
    training = {"agent": agent, "games": games, "positions": len(histories.view), "epochs": epochs, "seed": seed}
    belief.save(weights, rules, training)

    grades = {}
    for player in (agent, "gold"):
        unseen = self_play(rules, load_agent(player, rules), held_out, seed, Stream.GRADING)
        grades[player] = log_losses({"learned": belief, "uniform": uniform_belief()}, unseen)
        for name, grade in grades[player].items():
            low, high = grade["ci95"]
            print(f"{held_out:,} games of {player}: {name} log-loss {grade['log_loss']:.4f} ({low:.4f} to {high:.4f})")
    if out:
        save_measurement(out, {"game": rules.name, "training": training, "held_out_games": held_out, "grades": grades})


if __name__ == "__main__":
    run_script(main)
