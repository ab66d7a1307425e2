"""The other services, as campaigns reach them."""

from collections.abc import Sequence

import grpc

from coordinator.cluster.endpoint import MATCHER, SYNTHESIZER
from coordinator.cluster.fleet import Fleet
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
        probes = [(e, e.probe()) for pool in (self.matcher, self.synth) for e in pool.endpoints]
        return [
            f"The {endpoint.service} at {endpoint.address} cannot be reached: {probe.details()}"
            for endpoint, probe in probes
            if probe.code() is not grpc.StatusCode.OK
        ]

    def close(self) -> None:
        for part in (self.fleet, self.matcher, self.synth):
            part.close()
