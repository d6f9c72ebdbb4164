import pickle
from pathlib import Path

import pytest
import torch

from coev import CoevError, evaluate, load_agent
from coev.agents.checkpoint import FORMAT
from coev.games.registry import load_game
from coev.roster.loading import shipped_agents
from coev.support.tensors import read_tensors, write_tensors

ACE = shipped_agents(load_game("gin"))["ace"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_is_refused_without_being_run(tmp_path):
    (tmp_path / "agent.pt").write_bytes(pickle.dumps(Trap(tmp_path / "sprung")))
    with pytest.raises(CoevError, match="not a coev-agent file"):
        load_agent(tmp_path / "agent.pt")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("size", [0, 5, 200, -100])
def test_a_truncated_checkpoint_is_named(tmp_path, size):
    (tmp_path / "cut.safetensors").write_bytes(ACE.read_bytes()[:size])
    with pytest.raises(CoevError, match=r"cut\.safetensors: truncated"):
        load_agent(tmp_path / "cut.safetensors")


def test_a_checkpoint_for_another_game_is_refused():
    with pytest.raises(CoevError, match="trained on gin, so it cannot play gin-standard"):
        load_agent(ACE, "gin-standard")
    with pytest.raises(CoevError, match="trained on gin, not gin-standard"):
        evaluate(load_agent("ace"), "gold", "gin-standard")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "coev-agent/2"}, "upgrade coev"),
        ({"format": "coev-state/1"}, "not a coev-agent file"),
        ({"features_version": 99}, "version 99 of the cards features"),
        ({"network": {"kind": "scorer", "belief": True, "hidden": [8000, 8000]}}, "do not fit"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(tmp_path, change, cause):
    weights, header = read_tensors(ACE, FORMAT)
    write_tensors(tmp_path / "odd.safetensors", weights, header | change)
    with pytest.raises(CoevError, match=cause):
        load_agent(tmp_path / "odd.safetensors")


def test_weights_that_are_not_numbers_are_refused(tmp_path):
    weights, header = read_tensors(ACE, FORMAT)
    write_tensors(tmp_path / "nan.safetensors", {name: w * torch.nan for name, w in weights.items()}, header)
    with pytest.raises(CoevError, match="not all finite"):
        load_agent(tmp_path / "nan.safetensors")
