import torch

from coev import CoevConfig, train
from coev.training.placement import Placement
from coev.training.run import Run
from coev.training.setup import load_setup

SMALL = {"total_steps": 2048, "n_envs": 32, "curve_points": 2, "selection_games": 40, "eval_games": 40, "threads": 1}
QUICK = SMALL | {"game": "tictactoe", "total_steps": 1024, "benchmark_agent": "random"}  # Four updates.


def quick(folder, callbacks=(), **fields):
    return train(CoevConfig(**QUICK | fields, out_dir=folder), progress=False, callbacks=callbacks)


def new_run(**fields):
    config = CoevConfig(**SMALL | fields)
    setup = load_setup(config)
    return Run(config, setup, setup.game.batch(config.n_envs), [], 1, Placement(torch.device("cpu")))


def advance(run, updates=1):
    """The metrics of that many more updates."""
    made = []
    run.learn(lambda: len(made) < updates, made.append, lambda: None)
    return made
