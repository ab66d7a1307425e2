"""What each similarity, each proposer and each twin adds to a workdir's latest campaign."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from coordinator.campaign.index import index_request
from coordinator.cli.local import local_coordinator
from deeprel.v1.model_pb2 import LEVEL_BUG, RELATION_KIND_VALUE, Api, Relation
from matcher_svc.embedder import DEFAULT_MODEL, Embedder
from matcher_svc.vectors import NO_SUMMARY, Vectors


class Similarities:
    def __init__(self, apis: list[Api], top_k: int) -> None:
        texts = list(index_request(apis).apis)
        self._rows = {text.name: row for row, text in enumerate(texts)}
        self._top_k = top_k
        vectors = Vectors.compute(texts, Embedder(DEFAULT_MODEL))
        signatures = np.zeros((len(texts), vectors.tokens.max() + 1), np.float32)
        for row in self._rows.values():
            tokens, weights = vectors.signature(row)
            signatures[row, tokens] = weights
        has_summary = (vectors.summaries != NO_SUMMARY)[:, None]
        documents = vectors.embeddings[vectors.summaries] * has_summary
        self._cosines = {
            "signature": signatures @ signatures.T,
            "document": documents @ documents.T,
        }

    def that_reach(self, relation: Relation) -> str:
        """Those by which alone the partner is among the source's K nearest, ties included."""
        source, partner = self._rows[relation.source], self._rows[relation.partner]
        reaching = (
            name
            for name, cosines in self._cosines.items()
            if cosines[source, partner] > 0
            and (cosines[source] > cosines[source, partner] + 1e-5).sum() <= self._top_k
        )
        return " and ".join(reaching) or "neither"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir", type=Path)
    with local_coordinator(parser.parse_args().workdir, "") as client:
        top_k = client.campaign().settings.top_k
        similarities = Similarities([entry.api for entry in client.coverage()], top_k)
        relations = list(client.relations())
        bugs = [r.finding for r in client.findings() if r.finding.level == LEVEL_BUG]
    by_value = [relation for relation in relations if relation.kind == RELATION_KIND_VALUE]
    for kind, chosen in (("all", relations), ("value", by_value)):
        reached = Counter(similarities.that_reach(r) for r in chosen if not r.twin)
        print(f"{kind} relations between APIs, by similarity: {dict(reached.most_common())}")
    proposed = Counter(relation.twin or relation.origin for relation in by_value)
    print(f"value relations, by twin or proposer: {dict(proposed.most_common())}")
    exposed = Counter(bug.twin or "no twin" for bug in bugs)
    print(f"bugs, by the twin of their leading case: {dict(exposed.most_common())}")


if __name__ == "__main__":
    main()
