"""The code that fills a tensor. `rng` is seeded at the top of every model."""

from __future__ import annotations

# By the words of a title: the values, with {} for the shape, and their dtype.
_CONTENTS = {
    "normal values": ("rng.normal(size={})", "float32"),
    "whole numbers": ("rng.randint(-3, 4, {})", "float32"),
    "halves": ("rng.randint(-6, 7, {}) / 2", "float32"),
    "large values": ("30 * rng.normal(size={})", "float32"),
    "small values": ("1e-3 * rng.normal(size={})", "float32"),
    "values near 30": ("30 + rng.normal(size={})", "float32"),
    "values between 0 and 1": ("rng.uniform(0.05, 0.95, {})", "float32"),
    # In a square or a cube, these sum to one along every axis.
    "probabilities": (
        "rng.dirichlet(np.ones({0}[0]))[np.indices({0}).sum(0) % {0}[0]]",
        "float32",
    ),
    "values above 1": ("rng.uniform(1.1, 5, {})", "float32"),
    "zeros and ones": ("rng.randint(0, 2, {})", "float32"),
    "rows of zeros": ("rng.normal(size={0}) * rng.randint(0, 2, {0}[:-1] + (1,))", "float32"),
    "NaN": ("rng.choice([np.nan, -1.5, 0.5, 2], {})", "float32"),
    "infinity": ("rng.choice([np.inf, -np.inf, -1.5, 2], {})", "float32"),
    "int32": ("rng.randint(-4, 6, {})", "int32"),
    "positive int32": ("rng.randint(1, 6, {})", "int32"),
    "indices": ("rng.randint(0, 3, {})", "int32"),
    "negative indices": ("rng.randint(-3, 0, {})", "int32"),
    "sorted indices": ("np.sort(rng.randint(0, 3, {}))", "int32"),
    "each index in order": ("np.sort(np.arange(*{}) % 3)", "int32"),
    "each index, unsorted": ("rng.permutation(np.arange(*{}) % 3)", "int32"),
    "bool": ("rng.randint(0, 2, {})", "bool"),
    "float16": ("rng.normal(size={})", "float16"),
    "complex64": ("rng.normal(size={0}) + 1j * rng.normal(size={0})", "complex64"),
    "sorted values": ("np.sort(rng.normal(size={}))", "float32"),
    "sorted whole numbers": ("np.sort(rng.randint(-3, 4, {}))", "float32"),
    "a regular matrix": ("rng.normal(size={0}) + 5 * np.eye(*{0}[-2:])", "float32"),
    "a positive definite matrix": (
        "(a := rng.normal(size={0})) + a.swapaxes(-1, -2) + 9 * np.eye({0}[-1])",
        "float32",
    ),
}
NOT_FINITE = ("NaN", "infinity")


def tensor_code(contents: str, shape: tuple[int, ...]) -> str:
    values, dtype = _CONTENTS[contents]
    return f'keras.ops.array(np.asarray({values.format(shape)}, "{dtype}"))'


def is_float(contents: str) -> bool:
    return _CONTENTS[contents][1].startswith("float")
