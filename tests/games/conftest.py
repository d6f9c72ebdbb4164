import pytest

from coev import CoevConfig, train


@pytest.fixture
def quick_train(tmp_path):
    """Trains a small network on one thread, with as little grading as there can be."""

    def run(out="run", **fields):
        small = {"total_steps": 256, "network": {"kind": "mlp", "hidden": [32]}, "n_envs": 16, "n_steps": 8}
        grading = {"curve_points": 1, "selection_games": 2, "eval_games": 6}
        return train(CoevConfig(**small | grading | fields, threads=1, out_dir=tmp_path / out), progress=False)

    return run
