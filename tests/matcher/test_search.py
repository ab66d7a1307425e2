"""The search through Qdrant, against comparing every pair."""

import math
import random

import numpy as np
import pytest

from matcher_svc.search import Search
from matcher_svc.store import Store
from matcher_svc.tfidf import signature_vectors, subwords
from matcher_svc.vectors import NO_SUMMARY, Vectors


@pytest.mark.parametrize(
    ("identifier", "expected"),
    [
        ("torch.nn.AdaptiveAvgPool3d", "torch nn adaptive avg pool 3d"),
        ("adaptive_avg_pool3d", "adaptive avg pool 3d"),
        ("Conv2DTranspose", "conv 2d transpose"),
        ("LSTMCell", "lstm cell"),
        ("__add__", "add"),
    ],
)
def test_subwords(identifier, expected):
    assert subwords(identifier) == expected.split()


def test_a_stem_weighs_its_count_here_over_its_count_everywhere():
    first, second = signature_vectors([["pooling", "pools", "max"], ["pool"]])
    norm = math.hypot(1 / 1, 2 / 3)
    assert first == ([0, 1], pytest.approx([1 / norm, 2 / 3 / norm]))
    assert second == ([1], [1.0])


def search_over(names, signatures, summaries, embeddings):
    sparse = signature_vectors(signatures)
    vectors = Vectors(
        np.cumsum([0, *(len(tokens) for tokens, _ in sparse)]),
        np.concatenate([tokens for tokens, _ in sparse]).astype(np.int32),
        np.concatenate([weights for _, weights in sparse]).astype(np.float32),
        np.array(summaries, np.int32),
        np.array(embeddings, np.float32),
    )
    return Search(names, vectors, Store("test", vectors, "")), sparse


@pytest.mark.parametrize("count", [1, 10, 500])
def test_it_finds_what_comparing_every_pair_finds(count):
    draw = random.Random(0)
    words = [a + b + "k" for a in "bcdfghjklm" for b in "bcdfghjklm"]
    frequencies = [1 / rank for rank in range(1, 101)]
    names = [f"lib.f{i}" for i in range(120)]
    signatures = [draw.choices(words, frequencies, k=draw.randint(1, 6)) for _ in names]
    summaries = [*range(40), *(draw.choice([NO_SUMMARY, draw.randrange(40)]) for _ in names[40:])]
    embeddings = np.random.default_rng(0).normal(size=(40, 6))
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    search, sparse = search_over(names, signatures, summaries, embeddings)

    matrix = np.zeros((len(names), len(words)))
    for row, (tokens, weights) in enumerate(sparse):
        matrix[row, tokens] = weights
    dense = np.vstack([embeddings, np.zeros(6)])[summaries]
    similarity = np.maximum(matrix @ matrix.T, dense @ dense.T)
    np.fill_diagonal(similarity, 0)
    for row, scores in enumerate(similarity):
        found = search.nearest(row, count)
        best = [score for score in sorted(scores, reverse=True)[:count] if score > 5e-6]
        assert [score for _, score in found] == pytest.approx(best, abs=2e-5)
        assert [scores[names.index(name)] for name, _ in found] == pytest.approx(best, abs=2e-5)


def test_ties_go_to_near_names_however_many_there_are():
    names = ["lib.cumsum", *(f"lib.other{i}" for i in range(80)), "lib.cummax", "lib.T.cumsum"]
    search, _ = search_over(names, [["same"]] * len(names), [NO_SUMMARY] * len(names), [[1.0]])
    assert search.nearest(0, 2) == [("lib.T.cumsum", 1.0), ("lib.cummax", 1.0)]
