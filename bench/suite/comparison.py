"""Ratios between figures, which both the tables and the targets use."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from .catalog import COMPARED, GROWING, Workload
from .results import Figure, PeerFigure, Results


def own_figure(results: Results, compared: str) -> Figure | None:
    workload, size, part = COMPARED[compared]
    return results.of(workload, size).get(part)


def lead(own: Figure, peer: PeerFigure) -> float:
    """How many times as fast Weir is."""
    return peer.value / own.value if own.unit == "ms" else own.value / peer.value


@dataclass
class Growth:
    workload: Workload
    small: Figure
    large: Figure

    @property
    def time(self) -> float:
        return self.large.seconds / self.small.seconds

    @property
    def memory(self) -> float:
        return total_mb(self.large) / total_mb(self.small)


def total_mb(figure: Figure) -> float:
    return sum(figure.peak_mb.values())


def growths(results: Results) -> Iterator[Growth]:
    for workload in GROWING:
        for small, large in pairwise(results.of(workload.name, size) for size in workload.sizes):
            yield from (Growth(workload, small[part], large[part]) for part in small if part in large)


def peaks(results: Results, role: str) -> list[tuple[float, Figure]]:
    """The peak memory of the dispatcher, or of the largest worker, in each run; the highest first."""
    found = []
    for figure in {(figure.workload, figure.size): figure for figure in results.figures}.values():
        if sizes := [size for process, size in figure.peak_mb.items() if process.startswith(role)]:
            found.append((max(sizes), figure))
    return sorted(found, key=lambda peak: -peak[0])
