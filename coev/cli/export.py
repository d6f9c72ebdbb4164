"""`coev export`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from coev.cli.options import GAME_HELP
from coev.support.files import expand_home


def export_command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="A shipped network, a run folder or a checkpoint.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="FILE.onnx, or FILE.pt2 for a torch.export program.")],
    game: Annotated[str, typer.Option(help=GAME_HELP)] = "gin",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a network's policy as one ONNX file, or as a torch.export program."""
    from coev.games.encoders import OBSERVATION
    from coev.roster.export import export_agent

    with redirect_stdout(sys.stderr):  # A user's env may print.
        inputs, outputs, metadata = export_agent(agent, game, expand_home(out), overwrite)
    print(f"Wrote {out}. All of these are float32:")
    for role, widths in (("input", inputs), ("output", outputs)):
        for name, width in widths.items():
            print(f"  {role:<8}{name:<13}(rows, {width})")
    if (features := metadata["features"]) == OBSERVATION:
        print("The observation is the game's own, flattened, and there is a logit for each action.")
    else:
        print(
            f'The observation is the "{features}" features, version {metadata["features_version"]}, and not the '
            f"game's own. The logits are of their {outputs['logits']} choices.\n"
            "Player.features gives a turn's observation, its mask and the action that each choice stands for.\n"
            f'make_vec_env(..., features="{features}") shows those features and takes those choices.'
        )
    print("The logits are not masked: play the best of the legal ones.")
    if "hidden" in inputs:
        print("Start each game with zeros for hidden and cell, and then feed back next_hidden and next_cell.")
