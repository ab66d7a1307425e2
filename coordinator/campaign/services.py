"""The other services, as campaigns reach them."""

from collections.abc import Sequence

from coordinator.cluster.endpoint import MATCHER, SYNTHESIZER
from coordinator.cluster.fleet import Fleet
from coordinator.cluster.network import on_network
from coordinator.cluster.pool import Pool


class Services:
    def __init__(
        self, fleet: Fleet, matcher: Sequence[str], synth: Sequence[str], patience: float
    ) -> None:
        """Without patience they are one local command's, and what dies does not come back."""
        self.fleet = fleet
        self.patience = patience
        self.local = not patience
        self.matcher = Pool(MATCHER, matcher, patience)
        self.synth = Pool(SYNTHESIZER, synth, patience)

    def problems(self) -> list[str]:
        """Asks the matcher and the synthesizer whether they are there."""
        endpoints = (*self.matcher.endpoints, *self.synth.endpoints)
        probes = [(endpoint, on_network(endpoint.probe())) for endpoint in endpoints]
        return [
            f"The {endpoint.service} at {endpoint.address} cannot be reached: {why}"
            for endpoint, probe in probes
            if (why := probe.result()[1])
        ]

    def close(self) -> None:
        for part in (self.fleet, self.matcher, self.synth):
            part.close()
