"""Suit symmetry. The 24 renamings of a position all get one prompt, and so one reply."""

import re
from collections.abc import Sequence

from coev.gin_rummy.engine.actions import DISCARD, KNOCK
from coev.gin_rummy.engine.cards import ONE_SUIT, SUITS, Cards

_WORDS = ("spade", "heart", "diamond", "club")
SYMBOLS = "♠♥♦♣"
_MENTION = re.compile(
    rf"(?:(?<=\b[2-9TJQKA])|(?<=\b10))[{SUITS}]\b|[{SYMBOLS}]|(?i:\b(?:{'|'.join(_WORDS)})(?=s?\b))",
)


class Renaming:
    """`real[s]` is the real suit that the prompt calls suit `s`."""

    def __init__(self, real: Sequence[int] = range(4)) -> None:
        self.real = tuple(real)

    @classmethod
    def canonical(cls, card_sets: Sequence[Cards]) -> "Renaming":
        """Suits that tie hold the same ranks in every set, so their order changes nothing."""
        return cls(sorted(range(4), key=lambda suit: [-(cards >> 13 * suit & ONE_SUIT) for cards in card_sets]))

    def shown(self, cards: Cards) -> Cards:
        return sum((cards >> 13 * real & ONE_SUIT) << 13 * suit for suit, real in enumerate(self.real))

    def shown_action(self, action: int) -> int:
        if action < DISCARD:
            return action
        first = DISCARD if action < KNOCK else KNOCK
        suit, rank = divmod(action - first, 13)
        return first + 13 * self.real.index(suit) + rank

    def in_real_suits(self, text: str) -> str:
        """A model's words about the prompt's cards, such as `7H`, `7♥` or `hearts`, as words about the real ones."""

        def rename(match: re.Match[str]) -> str:
            said = match[0]
            if len(said) == 1:
                names = SUITS if said in SUITS else SYMBOLS
                return names[self.real[names.index(said)]]
            word = _WORDS[self.real[_WORDS.index(said.casefold())]]
            return word.upper() if said.isupper() else word.title() if said.istitle() else word

        return _MENTION.sub(rename, text)
