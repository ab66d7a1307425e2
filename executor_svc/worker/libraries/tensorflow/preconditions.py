"""What TensorFlow's documentation, or the mathematics, demands of arguments."""

from __future__ import annotations

from deeprel.model.expr import Arguments
from executor_svc.worker.oracle import matrix_requirements as matrix
from executor_svc.worker.oracle import requirements as be
from executor_svc.worker.oracle.api_lists import demands, expand
from executor_svc.worker.oracle.predicates import (
    Condition,
    named,
    read,
    shape_of,
    when,
    with_option,
    without_option,
)
from executor_svc.worker.oracle.requirements import in_range, size_of, value_of
from executor_svc.worker.run.rules import Precondition

_OPERATORS = "tf.linalg.LinearOperator"
_UNSORTED = "tf.math.unsorted_segment_* tf.raw_ops.UnsortedSegment*"
_SPARSE_SEGMENTS = (
    "tf.sparse.segment_* tf.compat.v1.sparse_segment_*"
    " tf.raw_ops.SparseSegment{Sum,Mean,SqrtN}{,WithNumSegments}"
)
_IN_TOP_K = "tf.{math,compat.v1.math,keras.ops,keras.backend}.in_top_k tf.raw_ops.InTopK{,V2}"
_CTC = "tf.nn.ctc_loss tf.compat.v1.nn.ctc_loss_v2"
_BINARY = "tf.keras.{ops,backend,losses}.binary_*crossentropy tf.keras.losses.Binary*Crossentropy"
_CATEGORICAL = (
    "tf.keras.{ops,backend,losses}.categorical_*crossentropy"
    " tf.keras.losses.Categorical*Crossentropy"
)
_SPARSE_CATEGORICAL = (
    "tf.keras.{ops,backend,losses}.sparse_categorical_*crossentropy"
    " tf.keras.losses.SparseCategorical*Crossentropy"
)
# The indices of a sparse tensor that a raw op takes in parts, and its shape.
_SPARSE_PARTS = {
    "indices": "dense_shape shape",
    "sparse_indices": "output_shape",
    **{f"{x}_indices": f"{x}_shape" for x in ("a", "b", "sp", "input", "set1", "set2")},
}


def _meets_padding(arguments: Arguments) -> bool:
    return str(arguments.get("padding", "valid")).lower() != "valid"


def _is_float(name: str) -> Condition:
    return lambda arguments: read(named(arguments, name)).dtype.kind == "f"


def _argument(names: str) -> Condition:
    return lambda arguments: named(arguments, names)


def _shape(names: str) -> Condition:
    return lambda arguments: shape_of(named(arguments, names))


def _gathered_size(arguments: Arguments) -> int:
    axis = named(arguments, "axis batch_dims")
    return shape_of(arguments["params"])[0 if axis is None else int(read(axis).item())]


def _frames(arguments: Arguments) -> int:
    return shape_of(arguments["logits"])[0 if arguments.get("logits_time_major", True) else 1]


_LINEAR_ALGEBRA = (
    # Pivoting and iterations have no meaning for infinity or NaN.
    Precondition(
        expand(
            "tf.linalg.{*solve,cholesky,det,eig*,expm,inv,logdet,logm,lstsq,lu*,matrix_rank,pinv}"
            f" tf.linalg.{{qr,slogdet,sqrtm,svd}} tf.eig{{,vals}} {_OPERATORS}*"
            " tf.keras.ops.{cholesky*,det,eig,eigh,inv,logdet,lstsq,lu_factor,matrix_rank,pinv}"
            " tf.keras.ops.{qr,slogdet,solve*,svd}"
            " tf.raw_ops.{*Cholesky*,*Determinant,*MatrixInverse,*Solve,*SolveLs,Eig,*AdjointEig*}"
            " tf.raw_ops.{Lu,Qr,*Svd,Matrix{Exponential,Logarithm,SquareRoot}}"
        ),
        "*",
        be.FINITE,
    ),
    *demands("tf.linalg.cholesky tf.raw_ops.Cholesky", input=matrix.DEFINITE_LOWER),
    *demands("tf.linalg.logdet tf.keras.ops.{cholesky,logdet}", matrix__x=matrix.POSITIVE_DEFINITE),
    *demands(
        "tf.linalg.eig{h,valsh} tf.raw_ops.SelfAdjointEigV2", tensor__input=matrix.REAL_DIAGONAL
    ),
    *demands("tf.keras.ops.eigh", x=matrix.HERMITIAN),
    *demands(
        "tf.linalg.cholesky_solve tf.keras.ops.cholesky_inverse tf.raw_ops.CholeskyGrad",
        chol__x__l=matrix.POSITIVE_DIAGONAL,
    ),
    *demands(
        "tf.linalg.{inv,solve,lu,slogdet} tf.keras.ops.{inv,solve,lu_factor,slogdet}"
        " tf.raw_ops.{MatrixInverse,MatrixSolve,Lu,LogMatrixDeterminant}",
        input__matrix__x__a=matrix.INVERTIBLE,
    ),
    *demands(
        "tf.linalg.{triangular_solve,lu_solve,lu_matrix_inverse} tf.keras.ops.solve_triangular"
        f" tf.raw_ops.MatrixTriangularSolve {_OPERATORS}LowerTriangular",
        matrix__a__lower_upper__tril=matrix.NON_ZERO_DIAGONAL,
    ),
    *demands(f"tf.linalg.lu_* {_OPERATORS}Permutation", perm=be.PERMUTATION),
    *demands(
        "tf.linalg.lstsq tf.raw_ops.MatrixSolveLs",
        matrix=with_option("fast", matrix.WELL_CONDITIONED),
        l2_regularizer=be.NON_NEGATIVE,
    ),
    *demands(
        "tf.linalg.{sqrtm,logm} tf.raw_ops.Matrix{SquareRoot,Logarithm}",
        input=matrix.PRINCIPAL_ROOT,
    ),
    # Hints, which the documentation calls a promise of the user's.
    *demands(f"{_OPERATORS}FullMatrix", matrix=with_option("is_self_adjoint", matrix.HERMITIAN)),
    *demands(f"{_OPERATORS}FullMatrix", matrix=with_option("is_non_singular", matrix.INVERTIBLE)),
    *demands(
        f"{_OPERATORS}FullMatrix",
        matrix=with_option("is_positive_definite", matrix.POSITIVE_DEFINITE),
    ),
)

_INDICES = (
    *demands(
        "tf.{,keras.ops.}searchsorted tf.raw_ops.{LowerBound,UpperBound,Bucketize}"
        " tf.keras.ops.digitize",
        sorted_sequence__sorted_inputs__boundaries__bins=be.SORTED,
    ),
    *demands(
        f"tf.math.segment_* tf.raw_ops.{{,Sparse}}Segment* {_SPARSE_SEGMENTS}",
        segment_ids=be.SORTED,
    ),
    *demands(
        f"tf.math.segment_* tf.raw_ops.{{,Sparse}}Segment* {_SPARSE_SEGMENTS}",
        segment_ids=be.NON_NEGATIVE,
    ),
    *demands("tf.keras.ops.segment_*", segment_ids=with_option("sorted", be.SORTED)),
    *demands(_SPARSE_SEGMENTS, indices=in_range(size_of("data"))),
    # A negative id drops its element.
    *demands(
        f"{_UNSORTED} tf.keras.ops.segment_* tf.sparse.segment_* tf.raw_ops.Segment*V2",
        segment_ids=be.below(value_of("num_segments")),
    ),
    *demands("tf.{,compat.v1.}gather tf.raw_ops.Gather{,V2}", indices=in_range(_gathered_size)),
    *demands(
        "tf.{,compat.v1.}gather_nd tf.raw_ops.GatherNd",
        indices=without_option("batch_dims", be.coordinates_in(_shape("params"))),
    ),
    *demands(
        "tf.scatter_nd tf.raw_ops.ScatterNd tf.keras.ops.scatter",
        indices=be.coordinates_in(_argument("shape")),
    ),
    *demands(
        "tf.tensor_scatter_nd_* tf.raw_ops.TensorScatter* tf.keras.ops.scatter_update",
        indices=be.coordinates_in(_shape("tensor inputs")),
    ),
    # Which of several writes to one place wins is not defined.
    *demands(
        "tf.tensor_scatter_nd_update tf.keras.ops.scatter_update tf.compat.v1.scatter_nd_update"
        " tf.raw_ops.{TensorScatter,ScatterNd,ResourceScatterNd}Update",
        indices=without_option("reduction", be.DISTINCT_COORDINATES),
    ),
    *demands(
        "tf.compat.v1.scatter_update tf.raw_ops.{,Resource}ScatterUpdate", indices=be.distinct()
    ),
    *demands("tf.math.invert_permutation tf.raw_ops.InvertPermutation", x=be.PERMUTATION),
    *demands(_IN_TOP_K, targets=in_range(size_of("predictions", -1)), predictions=be.FINITE),
    *demands(
        "tf.{math,compat.v1,keras.ops}.bincount tf.raw_ops.{,Dense}Bincount",
        arr__x__input=be.NON_NEGATIVE,
    ),
    *demands("tf.{,keras.ops.}unravel_index tf.raw_ops.UnravelIndex", dims__shape=be.POSITIVE),
    *demands(
        "tf.{,keras.ops.}unravel_index tf.raw_ops.UnravelIndex",
        indices=in_range(lambda arguments: int(read(named(arguments, "dims shape")).prod())),
    ),
    *demands("tf.required_space_to_batch_paddings", block_shape=be.POSITIVE),
    *(
        Precondition("tf.raw_ops.Sparse*", indices, be.coordinates_in(_argument(shape)))
        for indices, shape in _SPARSE_PARTS.items()
    ),
    *demands(
        "tf.raw_ops.Sparse{Add,Softmax,SparseM*,ToDense,ToSparseSetOperation,Slice,Split,Reduce*}"
        " tf.raw_ops.SparseTensorToCSRSparseMatrix tf.compat.v1.sparse_to_dense",
        **{"__".join(_SPARSE_PARTS): be.ROW_MAJOR},
    ),
    *demands(
        "tf.raw_ops.Ragged{Bincount,CountSparseOutput}",
        splits=be.offsets(size_of("values"), to_the_end=True),
    ),
    *demands(
        "tf.raw_ops.Ragged{Gather,TensorToSparse,TensorToVariant,Cross}",
        params_nested_splits__rt_nested_splits__ragged_row_splits=be.offsets(),
    ),
    *demands("tf.raw_ops.RaggedFillEmptyRows", value_rowids=in_range(value_of("nrows"))),
)

_LOSSES = (
    *demands(
        "tf.{,compat.v1.}nn.{sigmoid,weighted}_cross_entropy_with_logits", labels=be.UNIT_INTERVAL
    ),
    *demands(
        "tf.{,compat.v1.}nn.softmax_cross_entropy_with_logits* tf.compat.v1.losses.softmax_cross*"
        f" tf.raw_ops.SoftmaxCrossEntropyWithLogits {_CATEGORICAL}",
        labels__onehot_labels__target__y_true=be.probabilities("axis dim"),
    ),
    *demands(
        "tf.{,compat.v1.}nn.sparse_softmax_cross_entropy_with_logits"
        f" tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits {_SPARSE_CATEGORICAL}",
        labels__target__y_true=in_range(
            size_of("logits features output y_pred", "axis", -1), but="ignore_class"
        ),
    ),
    *demands(
        f"{_BINARY} tf.keras.losses.{{dice,tversky,Dice,Tversky}}", target__y_true=be.UNIT_INTERVAL
    ),
    *demands(
        f"{_BINARY} {_CATEGORICAL} {_SPARSE_CATEGORICAL}"
        " tf.keras.losses.{dice,tversky,Dice,Tversky}",
        output__y_pred=without_option("from_logits", be.UNIT_INTERVAL),
    ),
    *demands(
        _CTC,
        labels=in_range(size_of("logits", -1)),
        label_length=be.at_most(size_of("labels", -1)),
        logit_length=be.at_most(_frames),
    ),
    *demands(
        "tf.keras.ops.ctc_loss",
        target=in_range(size_of("output", -1)),
        target_length=be.at_most(size_of("target", -1)),
        output_length=be.at_most(size_of("output", 1)),
    ),
)

_NUMBERS = (
    # Each element of these results mixes many inputs, in an order that is not defined.
    Precondition(
        expand(
            "tf.signal.{*fft,*fft?d,*fftnd,*dct,*stft} tf.raw_ops.*FFT*"
            " tf.keras.ops.{fft,fft2,ifft2,rfft,irfft,stft,istft}"
            " tf.image.{resize,resize_with_pad,crop_and_resize,adjust_*,ssim*}"
            " tf.image.*non_max_suppression*"
            " tf.compat.v1.image.resize* tf.raw_ops.{Resize[ABN]*,CropAndResize*,Adjust*}"
            " tf.quantization.{*quantize*,fake_quant*} tf.raw_ops.{*Quantize*,FakeQuant*}"
            " tf.histogram_fixed_width* tf.raw_ops.HistogramFixedWidth tf.keras.ops.histogram"
            " tf.{keras.ops,experimental.numpy}.{lin,log,geom}space"
        ),
        "*",
        be.FINITE,
    ),
    # A back end may multiply the zeros of the padding by the filter, or skip them.
    *demands(
        "tf.nn.{conv?d,convolution,atrous_conv2d,depthwise_conv2d} tf.conv tf.keras.ops.conv"
        " tf.raw_ops.{Conv,Conv?D,DepthwiseConv2dNative} tf.compat.v1.nn.conv?d",
        filter__filters__kernel=when(_meets_padding, be.FINITE),
    ),
    *demands(
        "tf.nn.*conv*_{transpose,backprop_input} tf.keras.ops.conv_transpose"
        " tf.raw_ops.*Conv*BackpropInput*",
        filter__filters__kernel=be.FINITE,
    ),
    *demands(
        "tf.nn.*conv*_backprop_filter tf.raw_ops.*Conv*BackpropFilter*",
        out_backprop=when(_meets_padding, be.FINITE),
    ),
    *demands(
        "tf.bitwise.*_shift tf.raw_ops.{Left,Right}Shift tf.keras.ops.*{left,right}_shift",
        y=be.within_width("x"),
    ),
    *demands(
        "tf.math.{floordiv,floormod} tf.truncate{div,mod} tf.raw_ops.{,Floor,Truncate}{Div,Mod}",
        y=when(be.all_integers("x y"), be.NON_ZERO),
    ),
    *demands("tf.math.igamma{,c} tf.raw_ops.Igamma*", a=be.POSITIVE, x=be.NON_NEGATIVE),
    *demands("tf.math.{igamma,igammac,betainc} tf.raw_ops.{Igamma*,Betainc}", a__b=be.FINITE),
    *demands("tf.math.betainc tf.raw_ops.Betainc", a__b=be.POSITIVE, x=be.UNIT_INTERVAL),
    *demands("tf.math.polygamma tf.raw_ops.Polygamma", a=be.WHOLE),
    *demands("tf.math.zeta tf.raw_ops.Zeta", x__q=be.FINITE),
    *demands(
        "tf.clip_by_value tf.raw_ops.ClipByValue tf.{keras.ops,experimental.numpy}.clip",
        clip_value_min__clip_value_max__x_min__x_max__a_min__a_max=be.NOT_NAN,
    ),
    *demands(
        "tf.quantization.fake_quant* tf.raw_ops.FakeQuant*",
        max=be.above(lambda arguments: read(arguments["min"]).max(), "above `min`"),
    ),
    # No place in the order is promised to NaN.
    *demands("tf.{sort,argsort} tf.math.top_k tf.raw_ops.TopK{,V2}", values__input=be.NOT_NAN),
    *demands("tf.{keras.ops,experimental.numpy}.geomspace", stop=be.same_sign("start")),
    *demands("tf.keras.ops.{bartlett,blackman,hamming,hanning,kaiser}", x=be.WHOLE),
    *demands(
        "tf.image.{rgb_to_hsv,hsv_to_rgb,rgb_to_yuv,rgb_to_yiq} tf.raw_ops.{RGBToHSV,HSVToRGB}",
        images=be.UNIT_INTERVAL,
    ),
    *demands("tf.image.convert_image_dtype", image=be.NON_NEGATIVE),
    *demands("tf.image.convert_image_dtype", image=when(_is_float("image"), be.BELOW_ONE)),
    *demands(
        "tf.raw_ops.FusedBatchNorm{,V2,V3} tf.compat.v1.nn.fused_batch_norm",
        variance__epsilon=be.NON_NEGATIVE,
    ),
)

_SHAPES = (
    *demands("tf.raw_ops.{AvgPool,Conv2D}", value__input=be.of_rank(4)),
    *demands("tf.raw_ops.Concat{,V2}", values=be.A_LIST),
    *demands(
        "tf.keras.ops.trapezoid",
        x=when(lambda arguments: len(shape_of(arguments["x"])) > 1, be.same_rank("y")),
    ),
)

PRECONDITIONS = (*_LINEAR_ALGEBRA, *_INDICES, *_LOSSES, *_NUMBERS, *_SHAPES)
