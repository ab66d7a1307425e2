"""How busy one real coordinator keeps many simulated executors, and what a batch costs it.

The store is SQLite, or the database in $DEEPREL_DATABASE. Exits with 1 below 90%.
"""

import argparse
import asyncio
import os
import secrets
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

import grpc
import psutil
from simulated import Simulation

from deeprel.channel import MESSAGE_OPTIONS
from deeprel.client import Client
from deeprel.environment import TOKEN_VARIABLE
from deeprel.v1.coordinator_pb2 import CAMPAIGN_STATE_RUNNING, Settings

BAR = 0.9
SETTLING_SECONDS = 2


@dataclass(frozen=True)
class Reading:
    time: float
    cpu_seconds: float
    batches: int


def run_campaign(
    options: argparse.Namespace, simulation: Simulation, addresses: list[str], folder: str
) -> list[Reading]:
    """Readings at the start, once every source has had a batch, and around the measured time."""
    listen = f"unix:{folder}/coordinator"
    command = [
        *(sys.executable, "-P", "-m", "coordinator", f"--listen={listen}", "--lifeline"),
        *(f"--workdir={folder}", f"--matcher={addresses[0]}", f"--synth={addresses[1]}"),
        f"--executor={','.join(addresses[2:])}",
    ]
    environment = {**os.environ, TOKEN_VARIABLE: secrets.token_hex(16)}
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process,
        Client(listen) as client,
    ):

        def read() -> Reading:
            cpu_seconds = sum(psutil.Process(process.pid).cpu_times()[:2])
            return Reading(time.monotonic(), cpu_seconds, simulation.batches)

        client.wait_until_ready()
        while next(client.targets()).executors < options.executors:
            time.sleep(0.2)
        readings = [read()]
        campaign = client.start(Settings(budget_seconds=3600), fresh=True).campaign
        pauses = [SETTLING_SECONDS, options.seconds]
        for update in client.watch(campaign.id):
            if update.campaign.state != CAMPAIGN_STATE_RUNNING:
                sys.exit(f"The campaign ended. {update.campaign.error}")
            if len(readings) == 1:
                if update.campaign.stats.fuzzed_sources == options.sources:
                    readings.append(read())
            elif time.monotonic() - readings[-1].time >= pauses[len(readings) - 2]:
                readings.append(read())
                if len(readings) == 4:
                    break
        client.cancel(campaign.id)
    return readings


def report(options: argparse.Namespace, simulation: Simulation, readings: list[Reading]) -> bool:
    def busy(start: Reading, end: Reading) -> float:
        spans = (min(b, end.time) - max(a, start.time) for a, b in simulation.jobs)
        return sum(span for span in spans if span > 0) / options.executors / (end.time - start.time)

    began, visited, first, last = readings
    batches, seconds = last.batches - first.batches, last.time - first.time
    cpu_seconds = last.cpu_seconds - first.cpu_seconds
    sizes = (simulation.request_bytes, simulation.response_bytes)
    request, response = (size / simulation.batches / 1000 for size in sizes)
    print(
        f"{options.executors} executors, batches of {options.batch_seconds} s, "
        f"requests of {request:.1f} kB, results of {response:.1f} kB\n"
        f"first pass over {options.sources} sources: {visited.time - began.time:.1f} s, "
        f"{busy(began, visited):.0%} busy, "
        f"{1000 * (visited.cpu_seconds - began.cpu_seconds) / options.sources:.1f} ms of the "
        "coordinator's processor time per source\n"
        f"fuzzing: {busy(first, last):.1%} busy, {batches / seconds:.0f} batches/s\n"
        f"coordinator: {cpu_seconds / seconds:.0%} of a core, "
        f"{1000 * cpu_seconds / batches:.2f} ms per batch\n"
        f"limit of one core: {options.batch_seconds * batches / cpu_seconds:.0f} workers"
    )
    return busy(first, last) >= BAR


async def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executors", type=int, default=200)
    parser.add_argument("--sources", type=int, default=2000)
    parser.add_argument("--batch-seconds", type=float, default=0.4)
    parser.add_argument("--seconds", type=float, default=20, help="the measured time")
    options = parser.parse_args()
    simulation = Simulation(options.sources, options.batch_seconds)
    server = grpc.aio.server(options=MESSAGE_OPTIONS)
    simulation.register(server)
    ports = [server.add_insecure_port("127.0.0.1:0") for _ in range(options.executors + 2)]
    await server.start()
    with tempfile.TemporaryDirectory(prefix="deeprel-") as folder:
        addresses = [f"127.0.0.1:{port}" for port in ports]
        readings = await asyncio.to_thread(run_campaign, options, simulation, addresses, folder)
    await server.stop(None)
    return report(options, simulation, readings)


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else 1)
