"""What a privileged critic sees in training, and no agent ever does."""

import numpy as np

from coev.gin_rummy.engine.cards import count, total_value
from coev.gin_rummy.engine.melds import in_melds, meld_makers
from coev.gin_rummy.engine.view import unseen
from coev.gin_rummy.features.candidates import HAND_SIZE, hand_features
from coev.gin_rummy.features.outlook import OUTLOOK, look_ahead
from coev.support.arrays import Floats, Record, Records
from coev.support.compiled import kernel, put
from coev.support.threads import in_parallel, shares

RIVAL_SIZE = HAND_SIZE + 6


def rival_features(own: Records, rivals: Records, rules: Records) -> Floats:
    """(rows, RIVAL_SIZE), from both seats' sights: the structure of the rival's hand, and how it bears on one's own."""
    found = np.empty((len(own), RIVAL_SIZE), np.float32)
    in_parallel(
        lambda part: _describe_rivals(own[part], rivals[part], rules, np.empty(1, OUTLOOK), found[part]),
        shares(len(own), 512),
    )
    return found


@kernel
def _describe_rivals(own: Records, rivals: Records, rules: Records, outlooks: Records, found: Floats) -> None:
    for i, sight in enumerate(own):
        describe_rival(i, sight, rivals[i], rules[0], outlooks[0], found)


@kernel
def describe_rival(i: int, sight: Record, rival: Record, rules: Record, outlook: Record, found: Floats) -> None:
    held = rival.hand
    stock, melded = unseen(sight) & ~held, in_melds(held)
    look_ahead(held, stock, rules.knock_limit, outlook)
    outs, wanted = meld_makers(sight.hand), meld_makers(held) & sight.hand & ~in_melds(sight.hand)
    between = (
        count(outs & stock) * 0.25,
        total_value(outs & stock) * 0.04,
        count(outs & held & ~melded) * 0.5,
        count(outs & melded) * 0.5,
        count(wanted) * 0.5,
        total_value(wanted) * 0.1,
    )
    put(found, i, 0, hand_features(rival, outlook, rules.knock_limit) + between)
