"""Ratios between figures, which both the tables and the targets use."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter

from .catalog import ALSO_COMPARED, COMPARED, GROWING, Workload
from .results import Figure, PeerFigure, Results

# Less than this is the allocator's noise, and no base for a ratio.
LEAST_ADDED_MB = 10


def own_figure(results: Results, compared: str) -> Figure | None:
    workload, size, part = (COMPARED | ALSO_COMPARED)[compared]
    return results.of(workload, size).get(part)


def lead(own: Figure, other: Figure | PeerFigure) -> float:
    """How many times as fast Weir is."""
    return other.value / own.value if own.unit == "ms" else own.value / other.value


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
        return self.large.added_mb / max(self.small.added_mb, LEAST_ADDED_MB)


def growths(results: Results) -> Iterator[Growth]:
    for workload in GROWING:
        for small, large in pairwise(results.of(workload.name, size) for size in workload.sizes):
            yield from (Growth(workload, small[part], large[part]) for part in small if part in large)


def peaks(results: Results, role: str) -> list[tuple[float, Figure]]:
    """The peak memory of the dispatcher, or of the largest worker, in each run; the highest first."""
    found = [
        (size, figure)
        for figure in results.figures
        for process, size in figure.peak_mb.items()
        if process.startswith(role)
    ]
    by_run = {(figure.workload, figure.size): (size, figure) for size, figure in sorted(found, key=itemgetter(0))}
    return sorted(by_run.values(), key=itemgetter(0), reverse=True)
