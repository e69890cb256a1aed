"""Runs tokledger and its peer in scratch homes, and times them side by side."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PEER = "ccusage@20.0.24"

Counts = dict[str, int]


@dataclass(frozen=True)
class Timing:
    seconds: float
    mib: float


@dataclass(frozen=True)
class Run:
    timing: Timing
    stdout: str

    def json(self) -> Any:
        return json.loads(self.stdout)


def run(command: Sequence[str | Path], home: Path, stdin: str = "", **variables: str) -> Run:
    environment = {"HOME": str(home), "TZ": "UTC"} | variables
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as printed:
        given.write(stdin)
        given.seek(0)
        start = time.perf_counter()
        child = subprocess.Popen(command, env=environment, stdin=given, stdout=printed)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            sys.exit(f"exit code {child.returncode} from {' '.join(map(str, command))}")
        printed.seek(0)
        # A long report would swell this process, and a child's peak starts from its parent's size.
        stdout = printed.read(1 << 20)
    return Run(Timing(seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)), stdout)


def alternately(rounds: int, *jobs: Callable[[], Run]) -> list[Timing]:
    """Each job's median time and highest peak. A first round fills the page cache, and does not count."""
    timings = [[job().timing for job in jobs] for _ in range(rounds + 1)]
    return [
        Timing(statistics.median(timing.seconds for timing in of_job), max(timing.mib for timing in of_job))
        for of_job in zip(*timings[1:], strict=True)
    ]


@dataclass(frozen=True)
class Tokledger:
    binary: Path
    home: Path
    folder: Path
    now: str | None = None

    def __post_init__(self) -> None:
        self.folder.mkdir(exist_ok=True)
        self.config.touch()

    @property
    def ledger(self) -> Path:
        return self.folder / "ledger.db"

    @property
    def config(self) -> Path:
        return self.folder / "config.toml"

    def run(self, *args: str | Path, stdin: str = "") -> Run:
        files = {"TOKLEDGER_LEDGER": str(self.ledger), "TOKLEDGER_CONFIG": str(self.config)}
        return run([self.binary, *args], self.home, stdin, **files, **({"TOKLEDGER_NOW": self.now} if self.now else {}))

    def start_afresh(self) -> None:
        for file in self.folder.glob("ledger.db*"):
            file.unlink()

    def monthly(self, expected: Counts) -> Run:
        """Ends the benchmark if the answer is wrong."""
        result = self.run("monthly", "--json")
        answer = counts_of(result)
        if any(answer[name] != count for name, count in expected.items()):
            sys.exit(f"tokledger is wrong on {self.home}: expected {expected}, got {answer}")
        return result


def counts_of(monthly: Run) -> Counts:
    totals = monthly.json()["totals"]
    tokens = {name: totals["tokens"][name] or 0 for name in ["input", "cache_read", "cache_write", "output"]}
    return {"observations": totals["observations"], **tokens}


@dataclass(frozen=True)
class Peer:
    binary: Path
    home: Path

    def monthly(self) -> Run:
        return run([self.binary, "monthly", "--offline", "--json", "-z", "UTC"], self.home)

    def counts(self) -> Counts:
        totals = self.monthly().json()["totals"]
        read, write = totals["cacheReadTokens"], totals["cacheCreationTokens"]
        tokens = {"input": totals["inputTokens"] + read + write, "output": totals["outputTokens"]}
        return {**tokens, "cache_read": read, "cache_write": write}


def build_tokledger() -> Path:
    subprocess.run(
        ["cargo", "build", "--release", "--locked", "--features", "full", "--target-dir", "target"],
        cwd=ROOT,
        check=True,
    )
    return ROOT / "target/release/tokledger"


def install_peer() -> Path:
    """Its native binary, since the Node wrapper would add its own start-up time."""
    folder = ROOT / "target/bench" / PEER
    if not folder.joinpath("node_modules").exists():
        npm = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", str(folder), PEER]
        subprocess.run(npm, check=True, stdout=sys.stderr)
    binary = next(folder.glob("node_modules/@ccusage/*/bin/ccusage"))
    binary.chmod(0o755)
    return binary
