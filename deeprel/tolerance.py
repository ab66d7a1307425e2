"""The written form of a tolerance, which the command hands on to its executors."""

import math

DTYPES = ("float16", "bfloat16", "float32", "float64", "complex32", "complex64", "complex128")


def parse_tolerance(text: str) -> tuple[str, tuple[float, float]]:
    """Reads DTYPE=RTOL,ATOL. The ValueError's text is for the user."""
    dtype, _, limits = text.partition("=")
    if dtype not in DTYPES:
        raise ValueError(f"A tolerance is for one of {', '.join(DTYPES)}, not for {dtype!r}.")
    try:
        relative, absolute = map(float, limits.split(","))
    except ValueError:
        relative = absolute = math.nan
    if not (0 <= relative < math.inf and 0 <= absolute < math.inf):
        raise ValueError(f"{text!r} is no tolerance. Write it like float32=1e-3,1e-4.")
    return dtype, (relative, absolute)
