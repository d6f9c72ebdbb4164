"""The part of a process that does not lead. It mirrors `train`, and touches no file of the run."""

from coev.support.errors import TrainingInterrupted
from coev.support.processes import Processes, ProcessLostError
from coev.support.signals import StopWithDeadline
from coev.training.config import CoevConfig
from coev.training.run import open_run
from coev.training.setup import load_setup
from coev.training.state import share_state


def follow(config: CoevConfig, processes: Processes) -> None:
    if (began_with := processes.from_leader(None)) is None:  # The run was already finished.
        return
    with open_run(config, load_setup(config, began_with), [], processes) as run, StopWithDeadline() as stop:
        try:
            share_state(run)
            run.grade_a_trained_start()
            run.learn(lambda: stop.received is None, lambda metrics: None, lambda: None)
        except ProcessLostError:
            if not stop.received:
                raise
        if stop.received:
            raise TrainingInterrupted(stop.received, f"process {processes.rank} stopped")
        run.add_curve_point()
        run.curve.final_grades()
