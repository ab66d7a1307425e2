"""Which parameter names mean the same, by the conventions of array libraries."""

import functools

from rapidfuzz.distance import Levenshtein

_SYNONYMS = (
    "input inputs x a self tensor data value values features logits images image arr ary t m x1",
    "input input1 x1 a x self mat1 batch1 lhs matrix",
    "other y b x2 input2 tensor2 mat2 batch2 vec2 rhs exponent",
    "tensors inputs values arrays tup",
    "dim dims axis axes dimension dimensions reductionindices perm",
    "dim0 dim1 axis1",
    "dim1 dim2 axis2",
    "size shape sizes newshape dims",
    "dtype outtype outputtype dstt tout type",
    "index indices idx ids",
    "src source updates",
    "min amin clipvaluemin minval low lower",
    "max amax clipvaluemax maxval high upper",
    "p ord",
    "p rate",
    "diagonal offset k",
    "eps epsilon",
    "end stop limit",
    "step delta",
    "steps num",
    "shifts shift",
    "repeats reps multiples",
    "weight weights kernel filter filters",
    "kernelsize ksize poolsize windowshape",
    "dilation dilations dilationrate",
    "pad padding paddings padwidth",
    "target labels ytrue",
    "input logits predictions ypred",
    "training train istraining",
    "fillvalue value constantvalues",
)
_GROUPS = [frozenset(line.split()) for line in _SYNONYMS]


def similarity(first: str, second: str) -> float:
    return float(Levenshtein.normalized_similarity(first, second))


@functools.lru_cache(maxsize=1 << 14)
def are_related(first: str, second: str) -> bool:
    a, b = (name.replace("_", "").lower() for name in (first, second))
    return a.removesuffix("s") == b.removesuffix("s") or any(a in g and b in g for g in _GROUPS)
