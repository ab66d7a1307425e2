"""TensorFlow's laws, by area. The body of each function is the script of a finding."""

from executor_svc.worker.libraries.tensorflow.laws import (
    definitions,
    gradients,
    images,
    keras_objects,
    linear_algebra,
    numpy_api,
    operator_algebra,
    randomness,
    sparse_and_ragged,
    strings,
    tensors,
)

# In the order in which they run: what models use most comes first.
_AREAS = (
    *(gradients, tensors, definitions, images, linear_algebra, sparse_and_ragged, numpy_api),
    *(keras_objects, operator_algebra, strings, randomness),
)
LAWS = tuple(law for area in _AREAS for law in area.laws)
