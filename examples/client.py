"""Uses a deeprel server from Python: single steps, and then a whole campaign.

DEEPREL_SERVER=localhost:50051 DEEPREL_TOKEN=... python client.py TARGET torch.floor torch.trunc
"""

import os
import sys
from array import array

from deeprel.client import Client
from deeprel.model.expr import Name, Tensor, call
from deeprel.model.text import Printer
from deeprel.v1.coordinator_pb2 import CAMPAIGN_STATE_FINISHED, Settings


def main(target: str, source: str, partner: str) -> None:
    with Client(os.environ["DEEPREL_SERVER"]) as client:
        for neighbour in client.match(source, top_k=3, target=target):
            print(f"near: {neighbour.api} ({neighbour.similarity:.2f})")

        for relation in client.synthesize(source, partner, target).verified:
            print(f"relation: {relation.call}")

        tensor = Tensor("float32", (2,), array("f", [1.5, -2.5]).tobytes())
        outcome = client.run(call(Name(source), tensor), target=target)
        print(f"{outcome.status.value}: {outcome.error or Printer().text(outcome.value)}")
        if isinstance(outcome.value, Tensor) and outcome.value.dtype == "float32":
            print(array("f", outcome.value.data).tolist())

        campaign = client.start(Settings(target=target, apis=[source], cases=50)).campaign
        *_, last = client.watch(campaign.id)
        if last.campaign.state != CAMPAIGN_STATE_FINISHED:
            sys.exit(f"The campaign did not finish. {last.campaign.error}")
        print(f"{last.campaign.stats.counts.cases} cases")
        for reported in client.findings(campaign.id):
            print(f"finding: {reported.finding.title}")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
