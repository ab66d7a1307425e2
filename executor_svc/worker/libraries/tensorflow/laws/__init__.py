"""TensorFlow's laws, by area. The body of each function is the script of a finding."""

from executor_svc.worker.libraries.tensorflow.laws import (
    definitions,
    gradients,
    images,
    keras_layers,
    keras_nn,
    keras_objects,
    keras_ops,
    keras_scores,
    keras_training,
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
    *(gradients, keras_layers, keras_nn, keras_ops, tensors, definitions, images),
    *(sparse_and_ragged, linear_algebra, keras_scores, keras_training, numpy_api, strings),
    *(keras_objects, operator_algebra, randomness),
)
LAWS = tuple(law for area in _AREAS for law in area.laws)
