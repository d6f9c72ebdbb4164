"""Finds the runs whose folders no longer hold what their cells would make: other code, other weights, or damage."""

import sys
from collections.abc import Mapping
from contextlib import chdir

from coev.support.errors import CoevError, blame
from coev.sweep.frozen import PlannedRun
from coev.sweep.results import read_planned
from coev.training.config import CoevConfig
from coev.training.identity import Identity

Stale = list[tuple[PlannedRun, str]]
"""Each with its cause, as words that follow its folder's name."""


class Identities:
    """What each run would be if it began now. The seeds of a cell share one loading of its game and agents."""

    def __init__(self, runs: list[PlannedRun]) -> None:
        """Loads every cell, so that a missing game or agent is an error now and not hours from now."""
        self._runs = runs
        self._loaded: dict[object, Identity] = {}
        for run in runs:
            self._of(run, {})

    def stale(self) -> Stale:
        return [(run, cause) for run in self._runs if (cause := self._fault(run))]

    def warn_of_unseen_edits(self) -> None:
        if count := sum(self._hides_edits(run) for run in self._runs):
            news = f"{count} of the runs came from an earlier coev or another Python"
            print(f"coev: {news}, so edits to your code cannot be seen in them", file=sys.stderr)

    def _hides_edits(self, run: PlannedRun) -> bool:
        identity = self._of(run, {})
        return identity.has_user_code() and run.folder.manifest.exists() and not run.folder.knows_code(identity)

    def _fault(self, run: PlannedRun) -> str | None:
        try:
            # A run keeps the shipped networks that it began with, which a later release may have replaced.
            if run.folder.fault(self._of(run, {})):
                return run.folder.fault(self._of(run, run.folder.began_with("weights")))
            if run.folder.result.exists():
                read_planned(run)
        except CoevError as error:
            return f"holds a file that cannot count ({str(error).removeprefix(f'{run.folder.path}/')})"
        return None

    def _of(self, run: PlannedRun, began_with: Mapping[str, str]) -> Identity:
        from coev.training.setup import load_setup  # Brings in torch.
        from coev.training.warm_start import for_seed

        key = run.cell, for_seed(run.config.get("init_model"), run.seed), *sorted(began_with.items())
        if key not in self._loaded:
            with blame(f'cell "{run.cell}"'), chdir(run.workdir):
                config = CoevConfig.parse(run.config)
                self._loaded[key] = load_setup(config, began_with).identity(config)
        identity = self._loaded[key]
        return identity.model_copy(update={"config": identity.config | {"seed": run.seed}})


def refuse(stale: Stale) -> None:
    if not stale:
        return
    (run, cause), more = stale[0], len(stale) - 1
    others = f", and {more} more {'is' if more == 1 else 'are'} stale, as --dry-run lists" if more else ""
    raise CoevError(
        f"{run.folder.path} {cause}{others}; choose another folder, "
        f"or start {'them' if more else 'it'} again with `coev sweep run --overwrite`"
    )


def clear(stale: Stale) -> None:
    """Nothing is deleted if any of them is being trained."""
    for run, _ in stale:
        with run.folder.lock():
            pass
    for run, cause in stale:
        with run.folder.lock():
            run.folder.clear()
        print(f"coev: starting {run.name} again: its folder {cause}", file=sys.stderr)
