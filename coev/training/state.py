"""An unfinished run on disk. Games in play are not saved: a resumed run starts new ones, further along the deals."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from coev.agents.base import Agent
from coev.support.errors import CoevError, blame
from coev.support.tensors import read_tensors, write_tensors
from coev.training.result import CurvePoint
from coev.training.run import Run

_FORMAT = "coev-state/1"
_EXTENSIONS = "extensions"


def save_state(run: Run, path: Path) -> None:
    write_tensors(path, *_state_of(run))


def restore_state(run: Run, path: Path) -> None:
    tensors, header = read_tensors(path, _FORMAT)
    with blame(path):
        _take_on(run, tensors, header)
    run.episodes.games_without_a_move = header["games_without_a_move"]
    run.resumed_at = [*header["resumed_at"], run.steps]
    run.start_clock(header["seconds"], header.get("core_seconds", header["seconds"]))


def share_state(run: Run) -> None:
    """Bring every follower to where the leader is. Their counts start from nothing, since the leader adds them up."""
    if run.processes.count == 1:
        return
    tensors, header = _state_of(run) if run.processes.leads else ({}, {})
    tensors, header = run.processes.from_leader(({name: one.cpu() for name, one in tensors.items()}, header))
    if not run.processes.leads:
        _take_on(run, tensors, header)
        run.start_clock()


def _state_of(run: Run) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    agents: dict[str, Any] = {"learner": run.agent, "best": run.curve.best}
    agents |= {snapshot.agent.name: snapshot.agent for snapshot in run.matchmaker.pool.snapshots}
    groups = {name: agent.network.state_dict() for name, agent in agents.items()}
    groups |= {f"adam {index}": state for index, state in run.learner.optimizer.state_dict()["state"].items()}
    groups |= run.stand_in.tensors() if run.stand_in else {}
    groups[_EXTENSIONS] = {name: _packed(name, one.state_dict()) for name, one in _stateful(run).items()}
    header = {
        "format": _FORMAT,
        "features_version": run.agent.encoder.version,
        "steps": run.steps,
        "stopped_early": run.stopped_early,
        "seconds": run.seconds,
        "core_seconds": run.core_seconds,
        "deals": run.episodes.deals,
        "games_without_a_move": run.games_without_a_move,
        "curve": [point.model_dump() for point in run.curve.points],
        "resumed_at": run.resumed_at,
        "imitation": run.imitation,
        "matchmaker": run.matchmaker.state(),
        "stand_in": run.stand_in.report() if run.stand_in else None,
    }
    tensors = {f"{group}/{name}": tensor for group, table in groups.items() for name, tensor in table.items()}
    return tensors, header


def _take_on(run: Run, tensors: dict[str, torch.Tensor], header: dict[str, Any]) -> None:
    groups: dict[str, dict[str, torch.Tensor]] = {}
    for key, tensor in tensors.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = tensor

    def load_snapshot(name: str) -> Agent:
        snapshot = run.matchmaker.learner.frozen(name)
        snapshot.network.load_state_dict(groups[name])
        return snapshot

    run.agent.network.load_state_dict(groups["learner"])
    run.curve.best.network.load_state_dict(groups["best"])
    moments = {int(name.split()[1]): state for name, state in groups.items() if name.startswith("adam ")}
    run.learner.optimizer.load_state_dict(run.learner.optimizer.state_dict() | {"state": moments})
    run.matchmaker.restore(header["matchmaker"], load_snapshot)
    if run.stand_in:
        run.stand_in.restore(groups, header["stand_in"])
    for name, one in _stateful(run).items():
        if name in groups.get(_EXTENSIONS, {}):
            one.load_state_dict(_unpacked(name, groups[_EXTENSIONS][name]))
    run.steps = header["steps"]
    run.stopped_early = header.get("stopped_early", False)
    run.episodes.deals = header["deals"]
    run.curve.points = [CurvePoint(**point) for point in header["curve"]]
    run.imitation = header["imitation"]


def _stateful(run: Run) -> dict[str, Any]:
    """The user's own objects that ask to be saved, as torch's do."""
    return {name: one for name, one in run.extensions.items() if hasattr(one, "state_dict")}


def _packed(name: str, state: Any) -> torch.Tensor:
    buffer = io.BytesIO()
    torch.save(state, buffer)
    packed = torch.frombuffer(bytearray(buffer.getvalue()), dtype=torch.uint8)
    _unpacked(name, packed)  # A state that could not be read back is an error now, and not at a resume.
    return packed


def _unpacked(name: str, packed: torch.Tensor) -> Any:
    try:
        return torch.load(io.BytesIO(packed.numpy().tobytes()), weights_only=True)  # It runs no code.
    except pickle.UnpicklingError:
        raise CoevError(f"{name}: its state_dict may hold only tensors, numbers, text, lists and dicts") from None
