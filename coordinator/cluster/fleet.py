"""The targets that a coordinator can test, each with its executors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from coordinator.cluster.endpoint import EXECUTOR
from coordinator.cluster.pool import Pool
from coordinator.errors import BadSettings, NotFound
from deeprel.v1.coordinator_pb2 import TargetStatus
from deeprel.v1.model_pb2 import Target


@dataclass(eq=False)
class Executors:
    """All executors of one target."""

    name: str
    pool: Pool
    # What is known of the target while none runs.
    declared: Target = field(default_factory=Target)
    campaign_replicas: int = 0

    def status(self) -> TargetStatus:
        ready = self.pool.ready
        return TargetStatus(
            name=self.name,
            target=ready[0].description.target if ready else self.declared,
            executors=len(ready),
            workers=sum(endpoint.workers for endpoint in ready),
            campaign_replicas=self.campaign_replicas,
            problem=self.pool.problem() if self.pool.endpoints else "",
        )


class Fleet:
    """Executors at fixed addresses."""

    def __init__(self, addresses: Mapping[str, Sequence[str]], patience: float) -> None:
        self._targets = {
            name: Executors(name, Pool(EXECUTOR, own, patience)) for name, own in addresses.items()
        }

    def targets(self) -> list[Executors]:
        return list(self._targets.values())

    def find(self, name: str) -> Executors:
        """With no name, the only one."""
        targets = self._targets
        if name in targets:
            return targets[name]
        if not targets:
            raise NotFound("The coordinator has no targets. Deploy an executor for one.")
        if not name and len(targets) == 1:
            return next(iter(targets.values()))
        choice = f"Choose from {', '.join(sorted(targets))}."
        if name:
            raise NotFound(f"There is no target {name}. {choice}")
        raise BadSettings(f"The coordinator has several targets. {choice}")

    def hold(self, target: Executors) -> None:
        """A campaign needs this target's executors from now on."""

    def release(self, target: Executors) -> None:
        """That campaign has ended."""

    def start(self) -> None:
        """Every campaign that was left running holds its targets again."""

    def close(self) -> None:
        for target in self.targets():
            target.pool.close()
