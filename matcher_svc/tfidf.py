"""Signatures as sparse vectors of stemmed subwords."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import snowballstemmer

# Token numbers in rising order, and their weights.
Sparse = tuple[list[int], list[float]]

# "2d" and "2D" stay whole, and `LSTMCell` and `lstm_cell` split alike.
_SUBWORD = re.compile(r"\d+(?:d|D(?![a-z]))?|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def subwords(identifier: str) -> list[str]:
    return [word.lower() for word in _SUBWORD.findall(identifier)]


def signature_vectors(signatures: Iterable[Sequence[str]]) -> list[Sparse]:
    """A unit vector for each list of identifiers. Tokens are numbered from the rarest on.

    A token weighs its count in the signature, divided by its count over all signatures.
    """
    stem = functools.cache(snowballstemmer.stemmer("english").stemWord)
    bags = [
        Counter(stem(word) for name in names for word in subwords(name)) for names in signatures
    ]
    totals: Counter[str] = Counter()
    for bag in bags:
        totals.update(bag)
    numbers = {token: i for i, token in enumerate(sorted(totals, key=lambda t: (totals[t], t)))}
    vectors = []
    for bag in bags:
        tokens = sorted(bag, key=numbers.__getitem__)
        weights = [bag[token] / totals[token] for token in tokens]
        norm = math.hypot(*weights)
        vectors.append(([numbers[token] for token in tokens], [w / norm for w in weights]))
    return vectors


def leading_tokens(vector: Sparse, cosine: float) -> list[int]:
    """The rarest tokens, up to where the norm of the rest is below `cosine`.

    Two vectors with at least that cosine share a leading token. If they did not, all that they
    share would lie in the rest of the one whose leading tokens end first, and weigh too little.
    """
    tokens, weights = vector
    count = next((i for i in range(len(tokens)) if math.hypot(*weights[i:]) < cosine), len(tokens))
    return tokens[:count]
