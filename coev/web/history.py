"""A browser's past: its hands, its record against each rival, and what its play has lost."""

from collections.abc import Sequence

from coev.web.messages import Json, rival, side_of
from coev.web.records import TableRecord
from coev.web.store import Store

PAGE = 30  # Hands.
_HANDS_IN_TREND = 200


def history(store: Store, browser: str, page: int) -> Json:
    tables = {table.id: table for table in store.tables_of(browser, in_play=False) if not table.watched}
    records: dict[tuple[str, str], Json] = {}

    def record_at(table: TableRecord) -> Json:
        player, game = rival(table, table.browsers.index(browser)), table.rules.game
        blank = {"rival": vars(player), "game": game, "matches": [0, 0], "hands": [0, 0]}
        return records.setdefault((player.id, game), blank)

    hands = []
    for (table_id, number, seat), ended, winner, ending, points, loss in store.past_hands(browser):
        if table := tables.get(table_id):
            record = record_at(table)
            if winner is not None:
                record["hands"][winner ^ seat] += 1
            outcome = {"winner": side_of(winner, seat), "ending": ending, "points": points, "loss": loss}
            place = {"table": table_id, "number": number, "ended": ended}
            hands.append(place | outcome | {"rival": record["rival"], "game": record["game"]})
    for table in tables.values():
        if table.winner is not None:
            record_at(table)["matches"][table.winner ^ table.browsers.index(browser)] += 1

    recent = hands[:_HANDS_IN_TREND]
    return {
        "records": list(records.values()),
        "hands": hands[page * PAGE : (page + 1) * PAGE],
        "pages": -(-len(hands) // PAGE),
        "trend": [hand for hand in reversed(recent) if hand["loss"] is not None],
        "unanalysed": [(hand["table"], hand["number"]) for hand in recent if hand["loss"] is None],
        "mistakes": len(store.mistakes(browser)),
    }


def beaten(tables: Sequence[TableRecord]) -> list[str]:
    """The agents that have lost a match to the person at these tables."""
    return sorted(
        {agent.id for table in tables if table.winner == 0 and not table.watched and (agent := table.agents[1])}
    )
