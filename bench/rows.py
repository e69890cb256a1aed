"""The benchmark's scenarios. Each yields its rows of the table."""

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from uuid import uuid4

import opencode_store
from measure import Counts, Peer, Run, Timing, Tokledger, alternately, counts_of

FEED_MIB = 41

REPORTS = [
    "weekly",
    "daily --by model,project",
    "session",
    "turns",
    "edits",
    "explain {month}",
    "monthly --format html",
    "export",
    "export --format csv",
    "prices",
    "sources",
    "budget --usd 1000000",
    "statusline",
]
# These have half of ccusage's time. The first two models that have edit attempts are compared.
ANSWERS = ["limits", "blocks", "plans", "waste", "compare {models}", "edits --by month", "statusline --claude"]
STATUS = {"session_id": "bench", "rate_limits": {"five_hour": {"used_percentage": 42}}}


@dataclass(frozen=True)
class Row:
    name: str
    ours: Timing | None
    peer: Timing | None
    # What the goal is about, and the most that it allows.
    figure: float
    goal: float
    unit: str


def against_peer(name: str, ours: Timing, peer: Timing, goal: float) -> Row:
    return Row(name, ours, peer, ours.seconds / peer.seconds, goal, "× ccusage's time")


@dataclass(frozen=True)
class Bench:
    binary: Path
    peer_binary: Path
    scratch: Path
    rounds: int

    def truth(self, history: Path) -> Counts:
        """With no truth.json, later answers are held to the first."""
        if not (history / "truth.json").exists():
            return counts_of(Tokledger(self.binary, history / "home", self.scratch / uuid4().hex).monthly({}))
        truth = json.loads((history / "truth.json").read_text())
        return {name: truth[name] for name in ["observations", "input", "cache_read", "cache_write", "output"]}

    def peer(self, home: Path, truth: Counts) -> Peer:
        peer = Peer(self.peer_binary, home)
        wrong = {name: count for name, count in peer.counts().items() if count != truth[name]}
        print(f"ccusage's totals differ: {wrong}, not {truth}" if wrong else "ccusage's totals agree", file=sys.stderr)
        return peer

    def scans(self, history: Path, tenfold: Path | None) -> Iterator[Row]:
        # A copy, since a log is to grow.
        home = Path(shutil.copytree(history / "home", self.scratch / "home"))
        truth, ours = self.truth(history), Tokledger(self.binary, home, self.scratch / "scans")
        peer = self.peer(home, truth)
        history_bytes = sum(file.stat().st_size for file in home.rglob("*") if file.is_file())

        first, second, theirs = alternately(
            self.rounds, partial(first_run, ours, truth), partial(ours.monthly, truth), peer.monthly
        )
        yield against_peer("first run, empty ledger", first, theirs, 0.9)
        yield against_peer("second run", second, theirs, 1 / 40)
        ledger_bytes = sum(file.stat().st_size for file in ours.folder.glob("ledger.db*"))

        # The largest log is the worst case: what was read before is confirmed by its digest.
        log = max(home.glob(".claude/projects/*/*.jsonl"), key=lambda file: file.stat().st_size)
        grown, theirs_grown = alternately(self.rounds, partial(after_one_line, ours, log, truth), peer.monthly)
        yield against_peer("after one line is appended to the largest log", grown, theirs_grown, 1 / 15)
        yield Row("peak memory", first, theirs, first.mib, 80, "MiB")
        yield Row("ledger size", None, None, 100 * ledger_bytes / history_bytes, 5, "% of the history")

        if tenfold:
            large = Tokledger(self.binary, tenfold / "home", self.scratch / "tenfold")
            once, ten_times = alternately(
                min(self.rounds, 3), partial(first_run, ours, truth), partial(first_run, large, self.truth(tenfold))
            )
            yield Row("ten times the data", ten_times, None, ten_times.seconds / once.seconds, 12, "× the first run")
            yield Row("peak memory at ten times the data", ten_times, None, ten_times.mib, 100, "MiB")

    def feed(self) -> Iterator[Row]:
        (home := self.scratch / "feed-home").mkdir()
        ours, lines = Tokledger(self.binary, home, self.scratch / "feed"), 0
        ours.config.write_text("roots = ['~']")
        with (home / "runs.tokledger.jsonl").open("w") as file:
            while file.tell() < FEED_MIB << 20:
                lines += 1
                line = {"agent": "ci", "session": "s", "id": lines, "time": 1_735_689_600_000 + 90_000 * lines}
                print(json.dumps(line | {"model": "claude-sonnet-4-5", "input": 900, "output": 40}), file=file)
        truth = {"observations": lines, "input": 900 * lines, "output": 40 * lines}
        (timing,) = alternately(1, partial(first_run, ours, truth))
        yield Row(f"a feed file of {FEED_MIB} MiB, {lines:,} requests", timing, None, timing.mib, 100, "MiB")

    def cline(self, history: Path, earlier: Path) -> Iterator[Row]:
        """ccusage does not read Cline, so the peer is an earlier build."""
        builds = [Tokledger(binary, history / "home", self.scratch / uuid4().hex) for binary in [self.binary, earlier]]
        ours, theirs = alternately(self.rounds, *(partial(first_run, build, self.truth(history)) for build in builds))
        yield Row("first run on Cline", ours, theirs, ours.seconds / theirs.seconds, 1, "× the earlier build's time")

    def reports(self, year: Path) -> Iterator[Row]:
        truth, folder = self.truth(year), self.scratch / "year"
        month = Tokledger(self.binary, year / "home", folder).monthly(truth).json()["rows"][-1]["period"]
        ours = Tokledger(self.binary, year / "home", folder, now=f"{month}-15T12:00:00Z")
        commands = [report.format(month=month) for report in REPORTS]
        jobs = [partial(ours.run, *command.split()) for command in commands]
        theirs, overview, *timings = alternately(self.rounds, self.peer(ours.home, truth).monthly, ours.run, *jobs)
        yield against_peer("the overview", overview, theirs, 1 / 5)
        for command, timing in zip(commands, timings, strict=True):
            yield against_peer(f"`{command}`", timing, theirs, 0.8 if "csv" in command else 1)

        families = [row["family"] for row in ours.run("edits", "--by", "family", "--json").json()["rows"]]
        ours.config.write_text('[[plans]]\nname = "Max"\nagent = "claude-code"\nusd_per_month = 100\n')
        jobs = [
            partial(ours.run, *answer.format(models=" ".join(families[:2])).split(), stdin=json.dumps(STATUS))
            for answer in ANSWERS
        ]
        theirs, *timings = alternately(self.rounds, self.peer(ours.home, truth).monthly, *jobs)
        for answer, timing in zip(ANSWERS, timings, strict=True):
            yield against_peer(f"`{answer.format(models='A B')}`", timing, theirs, 1 / 2)

        periods = ["turn", "session", "day", "week", "month"]
        ours.config.write_text("".join(f'[[budgets]]\nperiod = "{period}"\nusd = 1000000\n' for period in periods))
        (decision,) = alternately(self.rounds * 5, partial(gate_decision, ours))
        yield Row("a decision of the gate, five budgets", decision, None, decision.seconds * 1000, 100, "ms")

        largest = max(ours.home.glob(".claude/projects/*/*.jsonl"), key=lambda file: file.stat().st_size)
        transcript = shutil.copyfile(largest, self.scratch / largest.name)
        add_reply(transcript)
        ours.run("scan", transcript)
        (decision,) = alternately(self.rounds * 5, partial(decision_on_transcript, ours, transcript))
        yield Row("the same, on Claude Code's largest transcript", decision, None, decision.seconds * 1000, 100, "ms")

    def merge(self, ledgers: list[Path]) -> Iterator[Row]:
        (home := self.scratch / "empty").mkdir()
        expected = 0
        for ledger in ledgers:
            alone = Tokledger(self.binary, home, self.scratch / "alone")
            alone.start_afresh()
            shutil.copyfile(ledger, alone.ledger)
            expected += counts_of(alone.monthly({}))["observations"]
        ours, quarter = Tokledger(self.binary, home, self.scratch / "merged"), ledgers[: max(len(ledgers) // 4, 1)]
        fewer = ours.run("merge", *quarter).timing
        ours.start_afresh()
        merged = ours.run("merge", *ledgers).timing
        ours.monthly({"observations": expected})
        yield Row(f"merging {len(ledgers)} ledgers, {expected:,} observations", merged, None, merged.mib, 300, "MiB")
        growth, goal = merged.seconds / fewer.seconds, 1.25 * len(ledgers) / len(quarter)
        yield Row(f"the same, beside merging {len(quarter)}", merged, fewer, growth, goal, "× the time")

    def opencode(self, megabytes: int) -> Iterator[Row]:
        for major in opencode_store.SCHEMAS:
            home = self.scratch / f"opencode-{major}-home"
            ours = Tokledger(self.binary, home, self.scratch / f"opencode-{major}")
            ours.monthly(opencode_store.create(home, megabytes, major))
            (timing,) = alternately(self.rounds, partial(after_one_row, ours))
            name = f"one new request in a {megabytes:,} MB OpenCode {major}.x store"
            yield Row(name, timing, None, timing.seconds, 1, "s")
            shutil.rmtree(home)


def first_run(ours: Tokledger, truth: Counts) -> Run:
    ours.start_afresh()
    return ours.monthly(truth)


def after_one_row(ours: Tokledger) -> Run:
    return ours.monthly(opencode_store.add_request(ours.home))


def add_reply(log: Path) -> None:
    usage = {"input_tokens": 7, "output_tokens": 3, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    message = {"id": f"msg_{uuid4().hex}", "model": "claude-sonnet-4-5", "stop_reason": "end_turn", "usage": usage}
    line = {"type": "assistant", "timestamp": "2026-10-06T09:00:00Z", "requestId": uuid4().hex, "message": message}
    with log.open("a") as file:
        print(json.dumps(line), file=file)


def after_one_line(ours: Tokledger, log: Path, truth: Counts) -> Run:
    """Adds the line's figures to `truth`."""
    add_reply(log)
    for name, count in {"observations": 1, "input": 7, "output": 3}.items():
        truth[name] += count
    return ours.monthly(truth)


def gate_decision(ours: Tokledger) -> Run:
    """What the plugin asks before the twenty-first request of a turn."""
    start = int(datetime.fromisoformat(str(ours.now)).timestamp() * 1000) - 60_000
    prompt = {"id": "u", "role": "user", "createdAt": start, "calls": [], "opening": "<user_input"}
    replies = [
        {
            "id": f"msg_{number}",
            "role": "assistant",
            "createdAt": start + number * 1000,
            "modelInfo": {"id": "claude-sonnet-4-6", "provider": "anthropic"},
            "metrics": {"inputTokens": 5900, "outputTokens": 100, "cacheReadTokens": 5000, "cacheWriteTokens": 800},
            "calls": [{"toolName": "read_files", "input": {"files": [{"path": f"{number}.py"}]}}],
        }
        for number in range(1, 21)
    ]
    question = {"moment": "request", "sessionId": f"{start}_bench", "iteration": 21, "messages": [prompt, *replies]}
    return decision_on(ours, "cline", question)


def decision_on_transcript(ours: Tokledger, transcript: Path) -> Run:
    add_reply(transcript)
    question = {"hook_event_name": "PostToolBatch", "session_id": transcript.stem, "transcript_path": str(transcript)}
    return decision_on(ours, "claude-code", question)


def decision_on(ours: Tokledger, agent: str, question: object) -> Run:
    result = ours.run("hook", "ask", "--agent", agent, "--no-scan", stdin=json.dumps(question))
    if any(result.json().values()):
        sys.exit(f"the gate should let the run go on without a word, but said {result.stdout}")
    return result
