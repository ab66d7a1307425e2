"""The preconditions, free choices and documented differences of TensorFlow's APIs."""

from executor_svc.worker.libraries.tensorflow.preconditions import PRECONDITIONS
from executor_svc.worker.libraries.tensorflow.waivers import WAIVERS
from executor_svc.worker.oracle import canonical_forms as forms
from executor_svc.worker.oracle.api_lists import expand
from executor_svc.worker.run.rules import Freedom, Rules

_FREEDOMS = (
    ("tf.linalg.svd tf.raw_ops.Svd", "signs of the singular vectors", forms.svd("suv")),
    ("tf.keras.ops.svd", "signs of the singular vectors", forms.svd("ush")),
    (
        "tf.linalg.eigh{,_tridiagonal} tf.keras.ops.eigh tf.raw_ops.SelfAdjointEigV2",
        "signs of the eigenvectors",
        forms.eigh,
    ),
    ("tf.{eig,eigvals,keras.ops.eig,raw_ops.Eig}", "order of the eigenvalues", forms.eig),
    ("tf.{linalg.qr,keras.ops.qr,raw_ops.Qr}", "signs of the factors", forms.qr),
    ("tf.{linalg.lu,keras.ops.lu_factor,raw_ops.Lu}", "choice of pivots", forms.packed_lu(None)),
    (
        "tf.{linalg.lstsq,keras.ops.lstsq,raw_ops.MatrixSolveLs}",
        "choice among equally good solutions",
        forms.least_squares,
    ),
    ("tf.{math,keras.ops}.top_k tf.raw_ops.TopK{,V2}", "order with sorted=False", forms.top_k()),
    ("tf.keras.ops.unique", "order with sorted=False", forms.unless_sorted),
)

RULES = Rules(
    PRECONDITIONS,
    tuple(Freedom(expand(apis), phrase, form) for apis, phrase, form in _FREEDOMS),
    WAIVERS,
)
