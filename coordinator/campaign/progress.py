"""Hands snapshots of the running campaign from its thread to those who watch it."""

import threading
import time
from collections.abc import Iterator

from coordinator.campaign import policy
from coordinator.errors import Away
from deeprel.v1.coordinator_pb2 import CAMPAIGN_STATE_RUNNING, Campaign, WatchCampaignResponse
from deeprel.v1.model_pb2 import Finding


class Progress:
    def __init__(self) -> None:
        self.latest = Campaign()
        self._published_at = time.monotonic()
        self._bugs: list[Finding] = []
        self._ended = threading.Event()
        self._abandoned = False

    def publish(self, campaign: Campaign) -> None:
        self._published_at = time.monotonic()
        self.latest = Campaign.FromString(campaign.SerializeToString())
        if campaign.state != CAMPAIGN_STATE_RUNNING:
            self._ended.set()

    def abandon(self) -> None:
        """Tells the watchers to turn to the next coordinator."""
        self._abandoned = True
        self._ended.set()

    def announce(self, bug: Finding) -> None:
        self._bugs.append(bug)

    def follow(self) -> Iterator[WatchCampaignResponse]:
        told = 0
        while True:
            campaign = self.latest
            bugs = self._bugs[told:]
            told += len(bugs)
            update = WatchCampaignResponse(campaign=campaign, new_bugs=bugs)
            if campaign.state != CAMPAIGN_STATE_RUNNING:
                yield update
                return
            if self._abandoned:
                raise Away("The coordinator is stopping. The campaign goes on when it is back.")
            # Preparation can wait for minutes on one request, and the clock should not stand still.
            update.campaign.stats.wall_seconds += time.monotonic() - self._published_at
            yield update
            self._ended.wait(policy.PROGRESS_SECONDS)
