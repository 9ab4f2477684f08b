"""The results as Markdown."""

from collections.abc import Iterator

from .catalog import ALSO_COMPARED, BESIDE, COMPARED, CONSOLE, IDLE, INTERFACES, STORED, TENANTS, WORKERS, Workload
from .comparison import growths, lead, own_figure, peaks
from .results import Figure, Results, run_name
from .targets import targets
from .workloads import throughput

Row = list[str]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def with_unit(figure: Figure) -> str:
    return f"{number(figure.value)} {figure.unit}"


def title(figure: Figure) -> str:
    return f"`{figure.workload}`" + (f", {figure.part}" if figure.part else "")


def table(heading: str, columns: Row, rows: list[Row], text_columns: int = 1) -> str:
    rule = "|" + "---|" * text_columns + "--:|" * (len(columns) - text_columns)
    head, *body = (f"| {' | '.join(row)} |" for row in [columns, *rows])
    return "\n".join([f"## {heading}\n", head, rule, *body]) if rows else ""


def beside_peers(results: Results, mode: str, heading: str) -> str:
    found = {(peer.peer, peer.workload): peer for peer in results.peers if peer.mode == mode}
    versions = {peer.peer: peer.version for peer in found.values()}

    def cell(own: Figure | None, peer: str, workload: str) -> str:
        if not (figure := found.get((peer, workload))):
            return "failed" if peer in results.failures else ""
        return number(figure.value) + (f" ({number(lead(own, figure))}x)" if own else "")

    rows = []
    for name, (workload, size, _) in (COMPARED | ALSO_COMPARED).items():
        own = own_figure(results, name)
        cells = [with_unit(own) if own else "failed" if results.has_failed(workload, size) else ""]
        cells += [cell(own, peer, BESIDE.get(name, name)) for peer in versions]
        if any(cells if mode == "async" else cells[1:]):
            rows.append([f"`{name}`", *cells])
    return table(heading, ["Workload", "Weir", *(f"{peer} {version}" for peer, version in versions.items())], rows)


def chain(results: Results) -> str:
    figures = results.of(throughput.NAME, throughput.INSTANCES)
    modes = [mode for mode, figure in figures.items() if figure.unit == "tasks/s"]
    rows = [
        [mode.capitalize(), *(number(figures[mode + part].value) for part in ("", ", p50", ", p99"))] for mode in modes
    ]
    return table("The chain", ["Starts", "Tasks/s", "p50 ms", "p99 ms"], rows)


def growth(results: Results) -> str:
    rows = []
    for grown in growths(results):
        small, large = grown.small, grown.large
        sizes = f"{small.size:,} → {large.size:,} {grown.workload.things}"
        seconds = f"{number(small.seconds)} → {number(large.seconds)}"
        memory = f"{small.added_mb:.0f} → {large.added_mb:.0f}"
        rows.append(
            [title(large), sizes, with_unit(large), seconds, f"{grown.time:.1f}", memory, f"{grown.memory:.1f}"]
        )
    columns = ["Workload", "Sizes", "Rate of the larger", "Seconds", "Ratio", "MB added", "Ratio"]
    return table("Ten times the size", columns, rows, text_columns=2)


def interfaces(results: Results) -> str:
    rows = [
        [title(figure), f"{size:,} {workload.things}", with_unit(figure)]
        for workload in INTERFACES
        for size in workload.sizes
        for figure in results.of(workload.name, size).values()
    ]
    return table("Interfaces", ["Workload", "Size", "Figure"], rows, text_columns=2)


def by_size(results: Results, workload: Workload, heading: str) -> str:
    runs = [results.of(workload.name, size) for size in workload.sizes]
    units = {part: figure.unit for run in runs for part, figure in run.items()}
    rows = [
        [f"{part.capitalize()}, {unit}", *(number(run[part].value) if part in run else "" for run in runs)]
        for part, unit in units.items()
    ]
    return table(heading, [workload.things.capitalize(), *(f"{size:,}" for size in workload.sizes)], rows)


def footprint(results: Results) -> str:
    rows = [[f"Idle {part}", with_unit(figure)] for part, figure in results.of(IDLE.name, IDLE.sizes[0]).items()]
    for role in ("dispatcher", "worker"):
        ranked = peaks(results, role)
        for size, figure in ranked[:1] + [peak for peak in ranked[1:] if peak[1].workload == throughput.NAME]:
            rows.append([f"Peak of a {role}: {run_name(figure.workload, figure.size)}", f"{number(size)} MB"])
    return table("Memory and idle CPU", ["Process", "Figure"], rows)


def beside_earlier(results: Results, earlier: Results) -> str:
    rows = [
        [title(own), f"{own.size:,}", with_unit(own), number(old.value), number(lead(own, old))]
        for own in results.figures
        if (old := earlier.of(own.workload, own.size).get(own.part)) and own.is_speed
    ]
    columns = ["Workload", "Size", "Now", "Earlier", "Times as fast"]
    return table(f"Beside an earlier run: {earlier.setting}", columns, rows)


def verdicts(results: Results, peer_names: list[str]) -> Iterator[Row]:
    for target in targets(results, peer_names):
        bound = f"≥ {target.at_least:g}" if target.at_least else f"≤ {target.at_most:g}"
        verdict = "not measured" if target.value is None else "yes" if target.is_met else "**no**"
        yield [target.group, target.subject, bound, "" if target.value is None else number(target.value), verdict]


def markdown(results: Results, peer_names: list[str], earlier: Results) -> str:
    failures = [[run, " ".join(cause.split())] for run, cause in results.failures.items()]
    targeted = list(verdicts(results, peer_names))
    sections = [
        results.setting,
        beside_peers(results, "async", "Beside peers that commit each task, with Weir's speed over theirs"),
        beside_peers(results, "sync", "Beside peers that commit only at waits"),
        chain(results),
        growth(results),
        by_size(results, STORED, "Stored instances"),
        by_size(results, WORKERS, "Workers"),
        by_size(results, TENANTS, "The longest delay of a quiet tenant beside a busy one"),
        interfaces(results),
        by_size(results, CONSOLE, "The console, until a page shows its data"),
        footprint(results),
        beside_earlier(results, earlier),
        table(
            "Targets",
            ["Group", "Figure", "Target", "Measured", "Met"],
            targeted,
            text_columns=2,
        ),
        table("Failures", ["Run", "Cause"], failures, text_columns=2),
    ]
    return "\n\n".join(filter(None, sections))
