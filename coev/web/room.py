"""The tables, each known only to the browsers that sit at it. All are stored, and the busiest are in memory too."""

import secrets
from collections import OrderedDict

from coev.web.coach.process import AnalystProcess
from coev.web.hand import Hand
from coev.web.ladder import Ladder
from coev.web.records import Player, TableRecord
from coev.web.refusals import NoTableError, OutOfTurnError
from coev.web.rules import Rules
from coev.web.store import Store
from coev.web.table import Table

MOST_IN_MEMORY = 500
MOST_FOR_A_BROWSER = 20  # In play.


class Room:
    def __init__(self, ladders: dict[str, Ladder], analyst: AnalystProcess, store: Store) -> None:
        self.ladders, self.analyst, self.store = ladders, analyst, store
        self._tables: OrderedDict[str, Table] = OrderedDict()  # The longest idle first.

    def open(self, browser: str, rules: Rules, agents: tuple[Player | None, Player | None], seed: int | None) -> Table:
        self._make_way(browser)
        record = TableRecord(id=secrets.token_urlsafe(12), rules=rules, agents=agents, browsers=[browser])
        table = Table(record, Hand.dealt(rules, seed), self.ladders[rules.game], self.store)
        table.save()
        return self._keep(table)

    def find(self, browser: str, table_id: str) -> tuple[Table, int]:
        """The table, and the browser's seat at it."""
        table = self._load(table_id)
        if not table or browser not in table.record.browsers:
            raise NoTableError("that table has closed, or belongs to another browser")
        return table, table.record.browsers.index(browser)

    def join(self, browser: str, table_id: str) -> tuple[Table, int]:
        """The first other browser to know the id of a table for two takes its second seat."""
        table = self._load(table_id)
        if table and table.record.for_two and browser not in table.record.browsers:
            if table.record.given_up:
                raise NoTableError("that table was given up")
            if not table.record.awaits_friend:
                raise NoTableError("both seats at that table are taken")
            table.join(browser)
        return self.find(browser, table_id)

    def rematch(self, browser: str, table_id: str) -> tuple[Table, int]:
        """Of two people, the first to ask opens the next table, and the other joins it."""
        table, _ = self.find(browser, table_id)
        if not (table.record.for_two and table.record.finished):
            raise OutOfTurnError("only a finished match of two people has a rematch")
        if table.record.rematch:
            return self.join(browser, table.record.rematch)
        following = self.open(browser, table.record.rules, (None, None), None)
        table.offer_rematch(following.record.id)
        return following, 0

    def wake(self) -> None:
        for table in self._tables.values():
            table.wake()

    def _make_way(self, browser: str) -> None:
        """Only a table that was watched, or at which nobody has moved or been invited, is ever deleted."""
        tables = self.store.tables_of(browser, in_play=True)
        if len(tables) < MOST_FOR_A_BROWSER:
            return
        if not (spare := [table for table in tables if not (table.begun or table.for_two)]):
            raise OutOfTurnError(f"you have {len(tables)} games under way; finish one or give one up first")
        self.store.delete(spare[-1].id)

    def _load(self, table_id: str) -> Table | None:
        table, step = self._tables.pop(table_id, None), self.store.step(table_id)
        if table and not table.unsaved and table.record.step == step:
            return self._keep(table)
        if table:  # Another server has moved at it or deleted it, or its last change could not be stored.
            table.stop()
        if step is None:
            return None
        record = self.store.table(table_id)
        hand = Hand.restored(record.rules, self.store.hand(table_id, record.hand_number))
        return self._keep(Table(record, hand, self.ladders[record.rules.game], self.store))

    def _keep(self, table: Table) -> Table:
        if len(self._tables) >= MOST_IN_MEMORY:
            self._tables.pop(next((key for key, idle in self._tables.items() if not idle.busy), ""), None)
        self._tables[table.record.id] = table
        return table
