"""A network agent as a plain torch module, an ONNX file or a `torch.export` program."""

import io
import json
import warnings
from pathlib import Path
from typing import NamedTuple

import torch

from coev.agents.neural import NetworkAgent
from coev.games.registry import GameSpec
from coev.networks.standalone import RecurrentPolicy, standalone
from coev.roster.loading import AgentSpec, load_agent
from coev.support.errors import CoevError
from coev.support.files import make_folder, write_atomically
from coev.support.optional import require

FORMAT = "coev-export/1"
_EXAMPLE_ROWS = 2  # Torch takes a size of 1 to be fixed.


class Exported(NamedTuple):
    inputs: dict[str, int]  # The width of each.
    outputs: dict[str, int]
    metadata: dict[str, str]


def to_torch(agent: AgentSpec, game: GameSpec = "gin") -> torch.nn.Module:
    """A copy of a network agent's policy, on the CPU and in eval mode, that `torch.export` takes at any batch size.

    It maps `observation`, float32 (rows, size), to `logits`, (rows, outputs). They are not masked: the agent's move is
    the best of the legal ones. `Player.features` gives a turn's observation and mask, and the action of each output.
    An lstm maps `observation, hidden, cell` to `logits, hidden, cell`, and starts each game with zeros.
    The module has the sizes as `observation_size`, `num_outputs` and, for an lstm, `memory_size`.

    Args:
        agent: As for `load_agent`.
        game: As for `load_game`.
    """
    return standalone(_network_agent(agent, game).network)


def export_agent(agent: AgentSpec, game: GameSpec, out: Path, overwrite: bool = False) -> Exported:
    """Write `to_torch` of `agent` in the format that the ending of `out` names."""
    ending = out.suffix.lower()
    if ending not in (".onnx", ".pt2"):
        raise CoevError(f"{out}: the name must end in .onnx, or in .pt2 for a torch.export program")
    if out.exists() and not overwrite:
        raise CoevError(f"{out} already exists; choose another file, or add --overwrite")
    if ending == ".onnx":
        for package in ("onnx", "onnxscript"):
            require(package, "export to ONNX")
    loaded = _network_agent(agent, game)
    module = standalone(loaded.network)
    memory = dict.fromkeys(("hidden", "cell"), module.memory_size) if isinstance(module, RecurrentPolicy) else {}
    exported = Exported(
        inputs={"observation": module.observation_size} | memory,
        outputs={"logits": module.num_outputs} | {f"next_{name}": width for name, width in memory.items()},
        metadata={
            "format": FORMAT,
            "game": loaded.game.name,
            "features": loaded.network.architecture.encoder,
            "features_version": str(loaded.encoder.version),
        },
    )
    examples = tuple(torch.zeros(_EXAMPLE_ROWS, width) for width in exported.inputs.values())
    shapes = [{0: torch.export.Dim("rows", min=1)}] * len(examples)
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about torch's own insides.
            program = torch.export.export(module, examples, dynamic_shapes=shapes, strict=False)
            content = _as_onnx(program, shapes, exported) if ending == ".onnx" else _as_pt2(program, exported)
    except Exception as error:  # A user's module can fail there in any way.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise CoevError(
            f"{loaded.name}: torch cannot export its network ({cause:.200}); "
            "for the whole error, give coev.to_torch of it to torch.export.export or torch.onnx.export"
        ) from error
    make_folder(out.parent)
    write_atomically(out, content)
    return exported


def _network_agent(agent: AgentSpec, game: GameSpec) -> NetworkAgent:
    if not isinstance(loaded := load_agent(agent, game), NetworkAgent):
        raise CoevError(f"{loaded.name} is not a network; give a shipped network's name, a run folder or a checkpoint")
    return loaded


def _as_onnx(program: torch.export.ExportedProgram, shapes: list[dict], exported: Exported) -> bytes:
    inputs, outputs = list(exported.inputs), list(exported.outputs)
    converted = torch.onnx.export(
        program, input_names=inputs, output_names=outputs, dynamic_shapes=shapes, dynamo=True, verbose=False
    )
    assert converted
    converted.model.metadata_props.update(exported.metadata)
    for node in converted.model.graph:
        node.metadata_props.clear()  # Stack traces, with the paths of this machine.
    return converted.model_proto.SerializeToString()


def _as_pt2(program: torch.export.ExportedProgram, exported: Exported) -> bytes:
    file = io.BytesIO()
    torch.export.save(program, file, extra_files={"coev.json": json.dumps(exported.metadata)})
    return file.getvalue()
