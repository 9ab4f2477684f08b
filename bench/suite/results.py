"""The figures of a run, and the file that keeps them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self


@dataclass
class Figure:
    workload: str
    size: int
    # Tells apart the figures of a workload that has several.
    part: str
    value: float
    unit: str
    seconds: float = 0
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    # Of each Weir process, from its start to the end of the workload.
    peak_mb: dict[str, float] = field(default_factory=dict)
    # How far all of those peaks together are above what the processes had before the workload.
    added_mb: float = 0

    @property
    def is_speed(self) -> bool:
        return self.unit == "ms" or self.unit.endswith("/s")


@dataclass
class PeerFigure:
    peer: str
    version: str
    mode: str
    workload: str
    value: float


@dataclass
class Results:
    file: Path | None
    setting: str = ""
    figures: list[Figure] = field(default_factory=list)
    peers: list[PeerFigure] = field(default_factory=list)
    # The cause, by what was run.
    failures: dict[str, str] = field(default_factory=dict)

    @classmethod
    def open(cls, file: Path | None) -> Self:
        if not (file and file.exists()):
            return cls(file)
        saved = json.loads(file.read_text())
        figures = [Figure(**figure) for figure in saved["figures"]]
        peers = [PeerFigure(**figure) for figure in saved["peers"]]
        return cls(file, saved["setting"], figures, peers, saved["failures"])

    def save(self) -> None:
        if self.file:
            saved = {name: value for name, value in asdict(self).items() if name != "file"}
            self.file.write_text(json.dumps(saved, indent=1))

    def record(self, workload: str, size: int, figures: list[Figure], failure: str | None) -> None:
        self.figures = [old for old in self.figures if (old.workload, old.size) != (workload, size)] + figures
        self.conclude(run_name(workload, size), failure)

    def record_peer(self, new: PeerFigure) -> None:
        self.peers.append(new)
        self.save()

    def forget_peer(self, peer: str, workloads: list[str]) -> None:
        self.peers = [old for old in self.peers if not (old.peer == peer and old.workload in workloads)]
        self.save()

    def conclude(self, run: str, failure: str | None) -> None:
        self.failures.pop(run, None)
        if failure:
            self.failures[run] = failure
        self.save()

    def of(self, workload: str, size: int) -> dict[str, Figure]:
        """The figures of one run, by their parts."""
        return {figure.part: figure for figure in self.figures if (figure.workload, figure.size) == (workload, size)}

    def has_failed(self, workload: str, size: int) -> bool:
        return run_name(workload, size) in self.failures


def run_name(workload: str, size: int) -> str:
    return f"{workload} at {size:,}"
