"""Which network a config's `init_model` stands for."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from coev.games.registry import load_game
from coev.roster.loading import earlier_editions, load_agent
from coev.support.errors import CoevError
from coev.support.files import expand_home
from coev.training.folder import RunFolder


def for_seed(init_model: Any, seed: object) -> Any:
    """With `{seed}` in its path, each seed of a sweep starts from a run of its own."""
    return str(init_model).replace("{seed}", str(seed)) if isinstance(init_model, str | Path) else init_model


def warm_start_network(table: Mapping[str, Any]) -> dict[str, Any] | None:
    """As a config's `network`. If it has none, or cannot be loaded, the run says so when it loads its agents."""
    from coev.agents.neural import NetworkAgent  # Brings in torch, which other configs are read without.

    with suppress(CoevError):
        spec = for_seed(table["init_model"], table.get("seed", 0))
        game = load_game(table.get("env_fn") or table["game"])
        editions = [load_agent(spec, game), *earlier_editions(spec, game)]
        networks = [one.network.architecture for one in editions if isinstance(one, NetworkAgent)]
        if len(networks) > 1 and isinstance(folder := table.get("out_dir"), str | Path):
            begun = RunFolder(expand_home(folder)).began_with("config").get("network")
            networks.sort(key=lambda network: network.model_dump(mode="json") != begun)
        return networks[0].model_dump() if networks else None
    return None
