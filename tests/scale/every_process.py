"""Run by torchrun. Each process trains the same few runs, and notes what it met in FOLDER/RANK.json."""

import json
import os
import sys
from pathlib import Path

import torch
from training_tools import QUICK

from coev import CoevConfig, CoevError, train
from coev.support.processes import ALONE
from coev.training import episodes
from coev.training.distributed.group import Group
from coev.training.run import Run
from coev.training.shared_steps import SharedSteps

FOLDER, RANK, COUNT = Path(sys.argv[1]), int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
STAGES = [
    {"win_rate": 0.3, "window": 20, "opponents": {"random": 1}},
    {"opponents": {"pool": 1, "self": 1}},
]
RUNS = {
    "ppo": {"curriculum": {"stages": STAGES, "pool": {"sampling": "pfsp", "size": 2}}, "target_kl": 1e-4},
    "every seat": {"every_seat": True},
    "trpo": {"algo": "trpo"},
    "mmd": {"algo": "mmd", "batch_size": 32},
    "lstm": {"network": {"kind": "lstm"}, "total_steps": 512},
    "imitation": {"imitation": {"teacher": "minimax", "rounds": 1, "games": 12, "epochs": 1}, "total_steps": 512},
    "stopped": {"callbacks": [lambda update: False]},
}
deals, updates = [], []
deal_seeds, end_update = episodes.deal_seeds, Run._end_update


def noting_deals(stream, seed, numbers):
    deals.extend(numbers.tolist())
    return deal_seeds(stream, seed, numbers)


def noting_update(run, *measured):
    metrics = end_update(run, *measured)
    weights = torch.nn.utils.parameters_to_vector(run.agent.network.parameters()).double()
    pool = [(member.agent.name, member.points, member.games) for member in run.matchmaker.pool.members()]
    updates.append([weights.sum().item(), weights.norm().item(), metrics["stage"], metrics["games"], pool])
    return metrics


def descend(processes, rows, steps):
    """The weights of a small regression, of which one is never used."""
    torch.manual_seed(0)
    inputs, network = torch.randn(6 * COUNT, 3), torch.nn.Linear(3, 1)
    network.unused = torch.nn.Parameter(torch.ones(1))
    optimizer = torch.optim.SGD(network.parameters(), lr=0.1, weight_decay=0.1)
    shared = SharedSteps(optimizer, network, processes)
    for step in range(steps):
        optimizer.zero_grad()
        network(inputs[rows(step)]).square().mean().backward()
        optimizer.step()
    shared.end_update()
    return torch.nn.utils.parameters_to_vector(network.parameters()).tolist()


episodes.deal_seeds, Run._end_update = noting_deals, noting_update
notes = {}
for name, fields in RUNS.items():
    config = CoevConfig(**QUICK | {"n_steps": 8} | fields, processes=COUNT, out_dir=FOLDER / name)
    result = train(config, progress=False)
    notes[name] = {"deals": deals[:], "updates": updates[:], "result": result.model_dump(mode="json")}
    deals.clear()
    updates.clear()
notes["again"] = train(config, progress=False) == result

# The leader takes a third step, for which the others have no rows.
notes["shared"] = descend(Group(RANK, COUNT), lambda step: slice(RANK, None, COUNT), steps=2 + (RANK == 0))
notes["whole"] = descend(ALONE, lambda step: slice(0, None, 1 if step < 2 else COUNT), steps=3)

notes["apart"] = train(CoevConfig(**QUICK, seed=RANK, out_dir=FOLDER / f"apart{RANK}"), progress=False).processes
try:
    train(CoevConfig(**QUICK, seed=RANK, processes=COUNT, out_dir=FOLDER / "unlike"), progress=False)
except CoevError as error:
    notes["unlike"] = str(error)
(FOLDER / f"{RANK}.json").write_text(json.dumps(notes))
