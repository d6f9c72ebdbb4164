"""Tables, hands and analyses in one SQLite file. Each change is committed before any browser hears of it."""

import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from coev.support.errors import CoevError
from coev.support.files import make_folder
from coev.web.records import Analysis, HandRecord, Result, TableRecord
from coev.web.refusals import OutOfTurnError

VERSION = 1
_APPLICATION = int.from_bytes(b"coev")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS tables (
    id TEXT PRIMARY KEY, step INTEGER NOT NULL, in_play INTEGER NOT NULL, changed REAL NOT NULL, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS seats (
    browser TEXT, table_id TEXT REFERENCES tables ON DELETE CASCADE, seat INTEGER, PRIMARY KEY (table_id, seat));
CREATE INDEX IF NOT EXISTS seats_by_browser ON seats (browser);
CREATE TABLE IF NOT EXISTS hands (
    table_id TEXT REFERENCES tables ON DELETE CASCADE, number INTEGER, ended REAL, result TEXT, record TEXT NOT NULL,
    PRIMARY KEY (table_id, number));
CREATE TABLE IF NOT EXISTS analyses (
    table_id TEXT REFERENCES tables ON DELETE CASCADE, number INTEGER, seat INTEGER, loss REAL NOT NULL,
    record TEXT NOT NULL, PRIMARY KEY (table_id, number, seat));
CREATE TABLE IF NOT EXISTS mistakes (
    table_id TEXT REFERENCES tables ON DELETE CASCADE, number INTEGER, seat INTEGER, move INTEGER,
    solved INTEGER NOT NULL DEFAULT 0, tried REAL NOT NULL DEFAULT 0, PRIMARY KEY (table_id, number, seat, move));
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class HandKey(NamedTuple):
    table_id: str
    number: int
    seat: int


class PastHand(NamedTuple):
    key: HandKey
    ended: float  # Seconds since 1970.
    winner: int | None
    ending: str
    points: int
    loss: float | None  # Until it is analysed there is none.


class Store:
    def __init__(self, path: Path) -> None:
        make_folder(path.parent)
        try:
            if not path.exists():
                path.touch(0o600)  # It holds hidden cards, and the tokens that own the tables.
            self._db = sqlite3.connect(path, check_same_thread=False)
            application, version, tables = self._db.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if tables and application != _APPLICATION:
                raise sqlite3.DatabaseError("it is another program's database")
            if version > VERSION:
                raise sqlite3.DatabaseError(f"it has version {version}, and this coev reads {VERSION}; upgrade coev")
            self._db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_SCHEMA}")
            self._db.execute("PRAGMA foreign_keys = ON")
        except (sqlite3.Error, OSError) as error:
            raise CoevError(f"cannot keep games in {path}: {error}; --data names another file") from None

    def close(self) -> None:
        self._db.close()

    def save(self, table: TableRecord, hand: HandRecord, result: Result | None) -> None:
        """`table` must be one step on from the stored one, which another server may have moved."""
        now = time.time()
        with self._db:
            saved = self._db.execute(
                "INSERT INTO tables VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET (step, in_play, changed, record) ="
                " (excluded.step, excluded.in_play, excluded.changed, excluded.record) WHERE step = excluded.step - 1",
                (table.id, table.step, table.in_play, now, table.model_dump_json()),
            )
            if not saved.rowcount:
                raise OutOfTurnError("the table has moved on since then")
            seats = [(browser, table.id, seat) for seat, browser in enumerate(table.browsers)]
            self._db.executemany("INSERT OR IGNORE INTO seats VALUES (?, ?, ?)", seats)
            self._db.execute(
                "INSERT INTO hands VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET (ended, result, record) ="
                " (excluded.ended, excluded.result, excluded.record) WHERE ended IS NULL",
                (
                    table.id,
                    table.hand_number,
                    result and now,
                    result and result.model_dump_json(),
                    hand.model_dump_json(exclude_none=True),
                ),
            )

    def delete(self, table_id: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM tables WHERE id = ?", (table_id,))

    def step(self, table_id: str) -> int | None:
        return next((step for (step,) in self._db.execute("SELECT step FROM tables WHERE id = ?", (table_id,))), None)

    def table(self, table_id: str) -> TableRecord:
        (record,) = self._db.execute("SELECT record FROM tables WHERE id = ?", (table_id,)).fetchone()
        return TableRecord.model_validate_json(record)

    def tables_of(self, browser: str, in_play: bool) -> list[TableRecord]:
        """Only those in play, or all. The latest to change is first."""
        query = "SELECT record FROM seats JOIN tables ON id = table_id WHERE browser = ? AND in_play >= ?"
        rows = self._db.execute(f"{query} ORDER BY changed DESC", (browser, in_play))
        return [TableRecord.model_validate_json(record) for (record,) in rows]

    def hand(self, table_id: str, number: int) -> HandRecord:
        query = "SELECT record FROM hands WHERE table_id = ? AND number = ?"
        return HandRecord.model_validate_json(self._db.execute(query, (table_id, number)).fetchone()[0])

    def sheet(self, table_id: str) -> list[Result]:
        rows = self._db.execute("SELECT result FROM hands WHERE table_id = ? AND ended ORDER BY number", (table_id,))
        return [Result.model_validate_json(result) for (result,) in rows]

    def past_hands(self, browser: str) -> list[PastHand]:
        """The latest first."""
        rows = self._db.execute(
            "SELECT table_id, number, seat, ended, json_extract(result, '$.winner'), json_extract(result, '$.ending'),"
            " json_extract(result, '$.points'), loss FROM seats JOIN hands USING (table_id)"
            " LEFT JOIN analyses USING (table_id, number, seat) WHERE browser = ? AND ended ORDER BY ended DESC",
            (browser,),
        )
        return [PastHand(HandKey(*row[:3]), *row[3:]) for row in rows]

    def analysis(self, key: HandKey) -> Analysis | None:
        rows = self._db.execute("SELECT record FROM analyses WHERE (table_id, number, seat) = (?, ?, ?)", key)
        return next((Analysis.model_validate_json(record) for (record,) in rows), None)

    def save_analysis(self, key: HandKey, analysis: Analysis) -> None:
        """Unless its table has gone meanwhile."""
        mistakes = [(*key, one.move) for one in analysis.verdicts if one.grade in ("mistake", "blunder")]
        with self._db:
            query = "INSERT OR IGNORE INTO analyses SELECT id, ?, ?, ?, ? FROM tables WHERE id = ?"
            if self._db.execute(query, (*key[1:], analysis.loss, analysis.model_dump_json(), key.table_id)).rowcount:
                self._db.executemany(
                    "INSERT INTO mistakes (table_id, number, seat, move) VALUES (?, ?, ?, ?)", mistakes
                )

    def mistakes(self, browser: str) -> list[tuple[HandKey, int]]:
        """Those not yet solved, each with its move: first the newest that were never tried, then the longest ago."""
        rows = self._db.execute(
            "SELECT table_id, number, seat, move FROM seats JOIN mistakes USING (table_id, seat)"
            " WHERE browser = ? AND NOT solved ORDER BY tried, mistakes.rowid DESC",
            (browser,),
        )
        return [(HandKey(*row[:3]), row[3]) for row in rows]

    def note_try(self, key: HandKey, move: int, solved: bool) -> None:
        with self._db:
            self._db.execute(
                "UPDATE mistakes SET solved = ?, tried = ? WHERE (table_id, number, seat, move) = (?, ?, ?, ?)",
                (solved, time.time(), *key, move),
            )
