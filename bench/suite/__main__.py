"""The command line."""

import argparse
import asyncio
import signal
import subprocess
import sys
from pathlib import Path

import uvloop

from . import REPOSITORY, peers, report, runner
from .catalog import NAMES
from .results import Results
from .rig import open_rig


def arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description="Time Weir and its peers, and print the tables.")
    add = parser.add_argument
    add("--weir", type=Path, metavar="BINARY", help="the binary to time, instead of a new release build")
    add(
        "--only",
        nargs="*",
        choices=names,
        metavar="NAME",
        help="run only these workloads and peers; a peer runs the named workloads, or else all: %(choices)s",
    )
    add("--json", type=Path, metavar="FILE", help="save figures here as they come, and keep those of earlier runs")
    add("--against", type=Path, metavar="FILE", help="compare each figure with those that --json has saved here")
    add("--corpus", type=Path, metavar="DIR", help="deploy this folder's largest models, instead of generated ones")
    add("--database-url", metavar="URL", help="use this Postgres instead of a private one; needs CREATEDB")
    add("--amqp-url", metavar="URL", help="use this RabbitMQ instead of a private one")
    given = parser.parse_args()
    if given.against and not given.against.is_file():
        parser.error(f"--against: there is no file {given.against}")
    return given


def release_build() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked", "--bin", "weir"], cwd=REPOSITORY, check=True)
    return REPOSITORY / "target/release/weir"


async def measure(given: argparse.Namespace, workloads: list[str], chosen_peers: list[str], results: Results) -> None:
    # Ending as on Ctrl-C stops the processes and drops the databases.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, signal.raise_signal, signal.SIGINT)
    weir = (given.weir or release_build()).resolve()
    if chosen_peers:
        peers.install()
    async with open_rig(weir, given.database_url, given.amqp_url, given.corpus) as rig:
        setting = await rig.describe()
        if results.setting not in ("", setting):
            sys.exit(f"{given.json} was measured on\n  {results.setting}\nand can't take figures from\n  {setting}")
        results.setting = setting
        await runner.run(rig, workloads, results)
        for peer in chosen_peers:
            await peers.run(rig, peer, workloads, results)


def main() -> int:
    peer_names = peers.names()
    names = NAMES + peer_names
    given = arguments(names)
    chosen = names if given.only is None else given.only
    results = Results.open(given.json)
    if chosen:
        workloads = [name for name in NAMES if name in chosen]
        uvloop.run(measure(given, workloads, [name for name in peer_names if name in chosen], results))
    print(report.markdown(results, peer_names, Results.open(given.against)))
    return 1 if results.failures else 0


try:
    sys.exit(main())
except KeyboardInterrupt:
    sys.exit(130)
