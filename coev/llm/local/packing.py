"""The next-token logits of many sequences, with each shared prefix computed once.

The sequences are merged into a trie, whose nodes go through the model as one row. Each node has the position of its
depth, and attends to its ancestors alone (as in SpecInfer; Miao et al., 2023).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

Tokens = tuple[int, ...]

_PROBE = [(11, 12, 13), (11, 12, 14, 15), (11, 16, 17, 18)]


def shared_length(*sequences: Tokens) -> int:
    first, last = min(sequences), max(sequences)
    return next((place for place, token in enumerate(first) if token != last[place]), len(first))


class Packer:
    def __init__(self, model: Any) -> None:
        self.model = model
        self.tokens = 0  # Computed so far.
        self._window = getattr(model.config.get_text_config(), "sliding_window", None) or np.inf
        self.forget()
        self.packs = self._can_pack()

    def forget(self) -> None:
        """Call when the weights have changed."""
        self._remembered: Tokens = ()
        self._cache = DynamicCache()

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        """(sequences, vocabulary). Without gradients, the prefix that they share with the last call's is reused."""
        if self.packs and max(map(len, sequences)) <= self._window:
            return self._packed(sequences)
        return self._one_by_one(sequences)

    def _packed(self, sequences: Sequence[Tokens]) -> Tensor:
        remembers, remembered = not torch.is_grad_enabled(), self._remembered
        known = min(shared_length(remembered, *sequences), min(map(len, sequences)) - 1) if remembers else 0
        cache = self._cache if known else DynamicCache()
        self.forget()  # An interrupted pass leaves the cache half written.
        if known < cache.get_seq_length():
            cache.crop(known - cache.get_seq_length())

        nodes: dict[tuple[int, int], int] = {}  # By parent and token. Parents come first.
        ends = []
        for sequence in sequences:
            node = -1
            for token in sequence[known:]:
                node = nodes.setdefault((node, token), len(nodes))
            ends.append(node)
        sees = np.zeros((len(nodes), known + len(nodes)), bool)
        for (parent, _), node in nodes.items():
            sees[node] = sees[parent] if parent >= 0 else np.arange(sees.shape[1]) < known
            sees[node, known + node] = True

        self.tokens += len(nodes)
        dtype = self.model.dtype
        output = self.model(
            input_ids=self._tensor([[token for _, token in nodes]]),
            position_ids=self._tensor(sees.sum(axis=1)[None] - 1),
            attention_mask=self._tensor(~sees[None, None]).to(dtype) * torch.finfo(dtype).min,
            cache=cache if remembers else None,
            use_cache=remembers,
            logits_to_keep=self._tensor(ends),
        )
        if remembers:  # The first sequence's nodes are the first in the cache, and in order.
            self._remembered, self._cache = sequences[0], cache
        return output.logits[0].float()

    def _one_by_one(self, sequences: Sequence[Tokens]) -> Tensor:
        self.tokens += sum(map(len, sequences))
        passes = (self.model(input_ids=self._tensor([sequence]), use_cache=False) for sequence in sequences)
        return torch.stack([output.logits[0, -1].float().clone() for output in passes])

    @torch.no_grad()
    def _can_pack(self) -> bool:
        """Recurrent layers and ALiBi take no notice of a mask or of positions, or refuse them."""
        plain = self._one_by_one(_PROBE).log_softmax(dim=1)
        try:
            packed = [self._packed(_PROBE).log_softmax(dim=1) for _ in range(2)]  # The second reuses a prefix.
        except Exception:
            return False
        tolerance = 1e-3 if self.model.dtype == torch.float32 else 0.2
        return all(one.shape == plain.shape and (one - plain).abs().mean() < tolerance for one in packed)

    def _tensor(self, numbers: Any) -> Tensor:
        return torch.as_tensor(numbers, device=self.model.device)
