"""What Weir aims for, held against the figures."""

from collections.abc import Iterator
from dataclasses import dataclass

from .catalog import BESIDE, GROWING, IDLE, STORED
from .comparison import growths, lead, own_figure, peaks
from .results import Results, run_name
from .workloads import throughput

NOT_JAVA = {"restate", "dbos"}
AGAINST_JAVA = ["fork-join", "multi-instance", "calls", "timers", "messages", "variables-100k", "variables-1m"]
MOST_GROWTH = 12
MOST_PEAK_MB = 300


@dataclass
class Target:
    group: str
    subject: str
    # None if a figure that it needs is missing.
    value: float | None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self) -> bool:
        return self.value is not None and (self.at_least or 0) <= self.value <= (self.at_most or self.value)


def least_lead(results: Results, compared: str, peers: set[str], mode: str = "async") -> float | None:
    """None unless each of the peers has its figure, since the one that is missing may be the fastest."""
    own = own_figure(results, compared)
    wanted = (BESIDE.get(compared, compared), mode)
    rivals = [peer for peer in results.peers if (peer.workload, peer.mode) == wanted and peer.peer in peers]
    return min(lead(own, peer) for peer in rivals) if own and {peer.peer for peer in rivals} == peers else None


def ratio(results: Results, workload: str, size: int, above: str, below: str) -> float | None:
    figures = results.of(workload, size)
    return figures[above].value / figures[below].value if {above, below} <= figures.keys() else None


def speed(results: Results, peer_names: list[str]) -> Iterator[Target]:
    java = set(peer_names) - NOT_JAVA
    chain = (results, throughput.NAME, throughput.INSTANCES)
    for title, peers, times in (("Restate", {"restate"}, 3), ("DBOS", {"dbos"}, 10), ("best Java", java, 10)):
        yield Target("1. Chain", f"Weir ÷ {title}", least_lead(results, "chain", peers), at_least=times)
    for name, times in (("stream-handler", 4), ("node-url-handler", 2)):
        yield Target("1. Chain", f"`{name}` ÷ Restate", least_lead(results, name, {"restate"}), at_least=times)
    synchronous = least_lead(results, "stream-handler", java, "sync")
    yield Target("1. Chain", "`stream-handler` ÷ best Java, synchronous", synchronous, at_least=2)
    scripts, no_ops = own_figure(results, "script-handler"), own_figure(results, "chain")
    share = lead(scripts, no_ops) if scripts and no_ops else None
    yield Target("1. Chain", "`script-handler` ÷ no-ops", share, at_least=0.5)
    for clients, part in throughput.SINGLE.items():
        subject = f"Single starts from {clients:,} clients ÷ batches"
        yield Target("1. Chain", subject, ratio(*chain, part, "batch"), at_least=0.5)
    for name in AGAINST_JAVA:
        yield Target("2. Features", f"`{name}`: Weir ÷ best Java", least_lead(results, name, java), at_least=3)
    alone = least_lead(results, "stream-alone", {"restate"})
    yield Target("3. Latency", "A lone `stream:` step ÷ Restate's", alone and 1 / alone, at_most=1)
    paced = ratio(*chain, "paced, p99", "alone, p50")
    yield Target("3. Latency", "p99 at half of peak ÷ a lone instance", paced, at_most=10)


def growth(results: Results) -> Iterator[Target]:
    """Names the worst workload, and every other one that misses."""
    group = "4. Growth"
    for cost in ("time", "memory"):
        ranked = sorted(growths(results), key=lambda grown: -getattr(grown, cost))
        for grown in ranked[:1] + [grown for grown in ranked[1:] if getattr(grown, cost) > MOST_GROWTH]:
            subject = f"{cost.capitalize()} at ten times the size: {run_name(grown.large.workload, grown.large.size)}"
            yield Target(group, subject, getattr(grown, cost), at_most=MOST_GROWTH)
    if missing := sum(not results.of(workload.name, size) for workload in GROWING for size in workload.sizes):
        yield Target(group, f"{missing} runs without a figure", None, at_most=MOST_GROWTH)
    size = STORED.sizes[-1]
    kept = ratio(results, STORED.name, size, "chains after", "chains before")
    yield Target(group, f"Chains beside {size:,} waiting instances ÷ beside none", kept, at_least=0.8)


def footprint(results: Results) -> Iterator[Target]:
    group = "5. Footprint"
    idle = results.of(IDLE.name, IDLE.sizes[0]).values()
    for unit, most in (("MB", 50), ("% of a core", 1)):
        highest = max((figure.value for figure in idle if figure.unit == unit), default=None)
        yield Target(group, f"An idle process, {unit}", highest, at_most=most)
    for role in ("dispatcher", "worker"):
        ranked = peaks(results, role)
        for size, figure in ranked[:1] + [peak for peak in ranked[1:] if peak[0] > MOST_PEAK_MB]:
            subject = f"A {role} at its peak, MB: {run_name(figure.workload, figure.size)}"
            yield Target(group, subject, size, at_most=MOST_PEAK_MB)


def targets(results: Results, peer_names: list[str]) -> list[Target]:
    return [*speed(results, peer_names), *growth(results), *footprint(results)]
