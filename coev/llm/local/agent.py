"""`llm:api=local`: a language model that has a policy, and whose weights can learn."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from coev.games.base import View
from coev.llm.agent import LlmAgent
from coev.llm.local.model import LocalModel
from coev.networks.base import ILLEGAL_LOGIT
from coev.support.arrays import Floats


class LocalAgent(LlmAgent):
    requester: LocalModel

    def policy(self, view: View) -> Floats:
        policy, asked = view.mask().astype(float), self.questions(view)
        answers = self.requester.probabilities([one.question for one in asked.values()])
        for (row, one), probabilities in zip(asked.items(), answers, strict=True):
            policy[row, one.actions()] = probabilities
        return policy

    def adapter_parameters(self, rank: int = 8) -> list[Tensor]:
        """The weights to give an optimizer. An adapter of this rank is added if there is none."""
        return list(self.requester.trainable(rank).values())

    def log_probs(self, view: View) -> Tensor:
        """The model's own, at a temperature of 1 and with gradients, (rows, actions)."""
        asked = list(self.questions(view).items())
        log_probs = torch.as_tensor(np.where(view.mask(), 0, ILLEGAL_LOGIT), dtype=torch.float32)
        for scored in self.requester.score([one.question for _, one in asked]):
            for index, likelihoods in scored.items():
                row, one = asked[index]
                log_probs[row, one.actions()] = likelihoods.log_probs.cpu()
        return log_probs

    def sources(self) -> Any:
        return *super().sources(), self.requester.identity()["weights"], self.options.temperature

    def _save_adapter(self, folder: Path) -> str | None:
        return self.requester.save_adapter(folder)
