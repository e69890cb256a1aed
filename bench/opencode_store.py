"""Writes a large synthetic OpenCode database below a home folder, and adds requests to it."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

DATABASE = Path(".local/share/opencode/opencode.db")
START_MILLIS = 1_767_225_600_000
MODEL, PROVIDER = "claude-sonnet-4-5", "anthropic"

ROW = "id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated INTEGER"
SESSION = "id TEXT PRIMARY KEY, parent_id, slug, directory, version, time_created, time_updated"
TOTALS = [
    "tokens_input",
    "tokens_output",
    "tokens_reasoning",
    "tokens_cache_read",
    "tokens_cache_write",
    "cost",
]
SCHEMAS = {
    1: f"""
        CREATE TABLE session ({SESSION});
        CREATE TABLE message ({ROW}, data TEXT);
        CREATE TABLE part ({ROW}, message_id TEXT, data TEXT);
        CREATE INDEX message_session_time_created_id_idx ON message (session_id, time_created, id);
        CREATE INDEX part_message_id_id_idx ON part (message_id, id);
        CREATE INDEX part_session_idx ON part (session_id);""",
    2: f"""
        CREATE TABLE session_v2 ({SESSION}, fork_session_id, {", ".join(f"{name} DEFAULT 0" for name in TOTALS)});
        CREATE TABLE session_message ({ROW}, type TEXT, seq INTEGER, data TEXT);
        CREATE UNIQUE INDEX session_message_session_seq_idx ON session_message (session_id, seq);
        CREATE INDEX session_message_session_time_created_id_idx ON session_message (session_id, time_created, id);""",
}

Json = dict[str, object]


class Store:
    """Appends to the last session. Ids and times follow from the number of messages."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.is_v2 = bool(self.value("SELECT count(*) FROM sqlite_master WHERE name = 'session_v2'"))
        self.sessions, self.messages = ("session_v2", "session_message") if self.is_v2 else ("session", "message")
        self.count = self.value(f"SELECT count(*) FROM {self.messages}")
        self.session_count = self.value(f"SELECT count(*) FROM {self.sessions}")
        self.random = random.Random(self.count)

    def value(self, query: str) -> int:
        return int(self.database.execute(query).fetchone()[0] or 0)

    @property
    def now(self) -> int:
        return START_MILLIS + self.count * 60_000

    @property
    def session(self) -> str:
        return f"ses_{self.session_count:026}"

    def add_session(self) -> None:
        self.session_count += 1
        self.database.execute(
            f"INSERT INTO {self.sessions} (id, directory, version, time_created, time_updated) VALUES (?, ?, ?, ?, ?)",
            (
                self.session,
                f"/home/dev/p{self.session_count % 20}",
                "2.2.5" if self.is_v2 else "1.19.5",
                self.now,
                self.now,
            ),
        )

    def add_message(self, role: str, data: Json, parts: list[Json], *, completed: bool) -> None:
        self.count += 1
        row = (f"msg_{self.count:026}", self.session, self.now, self.now)
        data = {
            **data,
            "time": {"created": self.now, **({"completed": self.now + 9000} if completed else {})},
        }
        if self.is_v2:
            values = (*row, role, self.count, json.dumps({**data, "content": parts}))
            self.database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", values)
        else:
            self.database.execute(
                "INSERT INTO message VALUES (?, ?, ?, ?, ?)", (*row, json.dumps({**data, "role": role}))
            )
            self.database.executemany(
                "INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)",
                [(f"prt_{self.count:024}{n:02}", *row[1:], row[0], json.dumps(part)) for n, part in enumerate(parts)],
            )

    def add_reply(self, counts: list[int], parts: list[Json], *, completed: bool) -> None:
        fresh, output, reasoning, read, write = counts
        tokens: Json = {
            "input": fresh,
            "output": output,
            "reasoning": reasoning,
            "cache": {"read": read, "write": write},
        }
        cost = (fresh * 3 + output * 15 + read * 0.3 + write * 3.75) / 1e6
        if self.is_v2:
            data: Json = {"model": {"id": MODEL, "providerID": PROVIDER}, "tokens": tokens, "cost": cost}
            sums = ", ".join(f"{name} = {name} + ?" for name in TOTALS)
            self.database.execute(f"UPDATE session_v2 SET {sums} WHERE id = ?", (*counts, cost, self.session))
        else:
            usage: Json = {"tokens": {**tokens, "total": sum(counts)}, "cost": cost}
            data = {"modelID": MODEL, "providerID": PROVIDER, **usage}
            parts = [
                {"type": "step-start"},
                *parts,
                *([{"type": "step-finish", **usage}] if completed else []),
            ]
        self.add_message("assistant", data, parts, completed=completed)

    def add_request(self) -> None:
        draw = self.random.randint
        output = "x" * int(self.random.expovariate(1 / 6000))
        state = {"status": "completed", "input": {"filePath": f"src/{draw(1, 40)}.py"}, "output": output}
        tool, call = self.random.choice(["read", "read", "bash", "edit"]), f"toolu_{self.count}"
        names = {"name": tool, "id": call} if self.is_v2 else {"tool": tool, "callID": call}
        parts: list[Json] = [
            {"type": "text", "text": "x" * draw(20, 600)},
            {"type": "tool", **names, "state": state},
        ]
        self.add_reply([draw(1, 3000), draw(20, 900), 0, draw(5000, 90_000), draw(1, 4000)], parts, completed=True)

    def totals(self) -> dict[str, int]:
        def total(*fields: str) -> int:
            counts = " + ".join(f"json_extract(data, '$.tokens.{field}')" for field in fields)
            return self.value(f"SELECT sum({counts}) FROM {self.messages}")

        return {"input": total("input", "cache.read", "cache.write"), "output": total("output")}


def fill(store: Store, megabytes: int) -> None:
    page_size = store.value("PRAGMA page_size")
    while store.value("PRAGMA page_count") * page_size < megabytes * 1_000_000:
        store.add_session()
        for _ in range(store.random.randint(1, 12)):
            store.add_message("user", {}, [{"type": "text", "text": "x" * 200}], completed=False)
            if store.random.random() < 0.02:  # a process that was killed leaves its reply unfinished
                store.add_reply([0] * 5, [], completed=False)
            for _ in range(store.random.randint(1, 16)):
                store.add_request()


def create(home: Path, megabytes: int, major: int) -> dict[str, int]:
    """With the tables of OpenCode 1.x or 2.x. Returns the store's totals."""
    (home / DATABASE).parent.mkdir(parents=True)
    with closing(sqlite3.connect(home / DATABASE)) as database:
        database.executescript(SCHEMAS[major])
        store = Store(database)
        fill(store, megabytes)
        database.commit()
        database.execute("PRAGMA journal_mode = WAL")
        return store.totals()


def add_request(home: Path) -> dict[str, int]:
    """Returns the store's new totals."""
    with closing(sqlite3.connect(home / DATABASE)) as database:
        store = Store(database)
        store.add_request()
        database.commit()
        return store.totals()
