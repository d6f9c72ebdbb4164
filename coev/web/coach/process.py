"""Analyses run in a process of their own. In a thread, each step of the network would queue with the tables' own."""

import gc
import logging
from threading import Lock
from typing import Any

from coev.support.threads import torch_threads
from coev.support.workers import Worker, WorkerDiedError
from coev.web.coach.analysis import Analyst
from coev.web.hand import Hand
from coev.web.records import Analysis, HandRecord, Verdict
from coev.web.refusals import UnavailableError
from coev.web.rules import Rules
from coev.web.rungs import MEASURES, RUNGS

_log = logging.getLogger(__name__)


class AnalystProcess:
    """It starts to load at once, and must be waited for before the first question. If it dies, another is started."""

    def __init__(self) -> None:
        self._worker, self._turn = Worker("the coach", _Analysts), Lock()

    def wait_until_warm(self) -> None:
        self._worker.receive()

    def analyse(self, finished: Hand, seat: int, judged: bool) -> Analysis:
        return self._ask("analyse", finished.rules, finished.record(), seat, judged)

    def judge(self, hand: Hand, seat: int, action: int) -> Verdict:
        return self._ask("judge", hand.rules, hand.record(), seat, action)

    def close(self) -> None:
        self._worker.process.kill()  # It has nothing to save, and may be in the middle of compiling.
        self._worker.dismiss()
        self._worker.process.wait()

    def _ask(self, method: str, *arguments: object) -> Any:
        with self._turn:
            try:
                if self._worker.process.poll() is not None:
                    _log.warning("the coach's worker process has died; starting another")
                    self.close()
                    self._worker = Worker("the coach", _Analysts)
                    self.wait_until_warm()
                self._worker.send(method, *arguments)
                return self._worker.receive()
            except WorkerDiedError as error:
                raise UnavailableError(f"{error}; ask again, and another is started") from None


class _Analysts:
    """One for each rule set, in the child."""

    def __init__(self) -> None:
        with torch_threads(1):
            self._by_game = {name: Analyst(name) for name in MEASURES}
        for name, analyst in self._by_game.items():
            hand = Hand.dealt(Rules.model_validate({"game": name}), 0)
            # A beginner's mistakes call on the kernels that give reasons.
            agents = [RUNGS[rung].load(rung, analyst.game) for rung in ("beginner", "gold")]
            while hand.mover is not None:
                hand.play(hand.ask(agents[hand.mover]))
            self.analyse(hand.rules, hand.record(), 0, judged=True)
        gc.freeze()

    @torch_threads(1)
    def analyse(self, rules: Rules, record: HandRecord, seat: int, judged: bool) -> Analysis:
        return self._by_game[rules.game].analyse(Hand.restored(rules, record), seat, judged)

    @torch_threads(1)
    def judge(self, rules: Rules, record: HandRecord, seat: int, action: int) -> Verdict:
        hand = Hand.restored(rules, record)
        return self._by_game[rules.game].judge([(hand.view(seat), action)], hand.stake)[0]
