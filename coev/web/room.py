"""The open tables, each known only to the browser that opened it."""

import time
from collections import OrderedDict
from collections.abc import Callable

from coev.web.refusals import FullError, NoTableError
from coev.web.table import Table

MOST_TABLES = 500
MOST_FOR_A_BROWSER = 10
IDLE_SECONDS = 6 * 3600


class Room:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # By browser and table id, with when each was last used, the longest idle first.
        self._tables: OrderedDict[tuple[str, str], tuple[Table, float]] = OrderedDict()

    def add(self, browser: str, table: Table) -> None:
        """A browser that has all the tables it may gives up its longest idle, sparing games in play if it can."""
        for old in [old for old in self.tables_of(browser) if old.finished][:-1]:
            self.close(browser, old.id)  # The latest stays, for the Back button.
        own = self.tables_of(browser)
        if len(own) >= MOST_FOR_A_BROWSER:
            self.close(browser, next((old for old in own if old.finished or old.watched), own[0]).id)
        elif len(self._tables) >= MOST_TABLES:
            raise FullError(f"all {MOST_TABLES} tables are taken; try again later")
        self._tables[browser, table.id] = table, self._clock()

    def find(self, browser: str, table_id: str) -> Table:
        self._expire()
        if (browser, table_id) not in self._tables:
            raise NoTableError("that table has closed, or belongs to another browser")
        table, _ = self._tables.pop((browser, table_id))
        self._tables[browser, table_id] = table, self._clock()
        return table

    def close(self, browser: str, table_id: str) -> None:
        del self._tables[browser, self.find(browser, table_id).id]

    def tables_of(self, browser: str) -> list[Table]:
        self._expire()
        return [table for (owner, _), (table, _) in self._tables.items() if owner == browser]

    def _expire(self) -> None:
        while self._tables and self._clock() - next(iter(self._tables.values()))[1] >= IDLE_SECONDS:
            self._tables.popitem(last=False)
