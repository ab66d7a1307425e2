"""A function of strings agrees with Python's, on bytes and on characters of several bytes."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies.draws import (
    whole,
)

laws = Laws(("float32",))
_PYTHON = "it differs from Python's strings"
_TEXT = ("a b c", "  two  spaces ", ",x,,y,", "gr\u00fc\u00df e,\U0001f600 \u4e16", "aaaaa")


@laws.add(
    "tf.strings.split", _PYTHON, text=_TEXT, separator=(None, " ", ",", "aa"), most=(-1, 1, 2)
)
def split_text(text: str, separator: Any, most: int) -> Any:
    actual = tf.strings.split([text], separator, most).to_list()[0]
    expected = [part.encode() for part in text.split(separator, most)]
    return np.array([*b"|".join(actual), 0]), np.array([*b"|".join(expected), 0])


@laws.add(
    "tf.strings.substr",
    _PYTHON,
    text=_TEXT,
    start=(0, 2, -1, -4),
    length=(2, 0, 20),
    unit=("BYTE", "UTF8_CHAR"),
)
def substring(text: str, start: int, length: int, unit: str) -> Any:
    actual = tf.strings.substr(text, start, length, unit).numpy()
    expected = text.encode()[start:][:length] if unit == "BYTE" else text[start:][:length].encode()
    return np.array([*actual, 0]), np.array([*expected, 0])


@laws.add(
    "tf.strings.unicode_encode tf.strings.unicode_decode",
    _PYTHON,
    text=_TEXT,
    encoding=("UTF-8", "UTF-16-BE", "UTF-32-BE"),
)
def encoded(text: str, encoding: str) -> Any:
    actual = tf.strings.unicode_encode(tf.strings.unicode_decode([text], "UTF-8"), encoding)
    return np.array(list(actual.numpy()[0])), np.array(list(text.encode(encoding)))


@laws.add(
    "tf.strings.reduce_join",
    _PYTHON,
    x=whole(0, 10, "2 3 4"),
    axis=(0, 1, -1, -2),
    keep=(False, True),
)
def joined_digits(x: Any, axis: int, keep: bool) -> Any:
    actual = tf.strings.reduce_join(tf.strings.as_string(x), axis, keep)
    expected = np.apply_along_axis(lambda row: int("".join(map(str, row))), axis, x.numpy())
    return (
        tf.strings.to_number(actual, tf.int64),
        np.expand_dims(expected, axis) if keep else expected,
        0,
    )
