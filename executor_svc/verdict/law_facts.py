"""All that is known of one input that breaks a law."""

from dataclasses import dataclass

from deeprel.model.jobs import LawProfile
from executor_svc.verdict.accuracy_facts import WRONG_SHARE
from executor_svc.worker.studies.laws import Attempt


@dataclass(frozen=True)
class LawFacts:
    library: str
    law: LawProfile
    # How it is broken, in words.
    breach: str
    attempt: Attempt
    # The decisions that the fault needs: in words, and their labels.
    condition: tuple[str, ...]
    labels: tuple[str, ...]
    # As `Law.cause`.
    cause: str
    script: str
    script_fails: bool = True
    # It was tried for the script of a bug report, which calls the API on other input.
    is_lead: bool = False

    @property
    def loses_digits(self) -> bool:
        return self.attempt.symptom == "values" and self.attempt.error < WRONG_SHARE

    @property
    def is_rare_or_loud(self) -> bool:
        return self.needs_scale or self.attempt.is_rare or self.attempt.symptom == "shape"

    @property
    def needs_scale(self) -> bool:
        return "scale" in self.labels
