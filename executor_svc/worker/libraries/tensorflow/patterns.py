"""Steps that Grappler and XLA rewrite. `programs/patterns.py` has the notation."""

from executor_svc.worker.run.compilers import Patterns

_UNARY = (
    "tf.{abs|negative|nn.relu|nn.relu6|sigmoid|tanh|exp|math.log|math.log1p|math.expm1|sqrt"
    "|math.rsqrt|square|floor|math.ceil|round|sign|math.reciprocal|math.softplus|nn.elu|nn.selu"
    "|nn.softsign|nn.leaky_relu|sin|cos|atan|asinh|sinh|acos|math.erf|math.erfc|logical_not}"
)
_BINARY = "{+|+|-|*|*|/|//|%|**|<|<=|==|!=|>|>=}"
_OPERAND = "{y|y|c|c|s|row|broadcast|point|constant}"
_REDUCTION = (
    "tf.{reduce_sum|reduce_sum|reduce_mean|reduce_prod|reduce_max|reduce_min|reduce_any"
    "|reduce_all|argmax|argmin|reduce_logsumexp|math.reduce_variance|math.count_nonzero}"
)
_MADE = (
    "{tf.zeros_like(x)|tf.ones_like(x)|tf.zeros(shape, own)|tf.ones(shape, own)|tf.zeros([], own)"
    "|tf.ones([n] + shape, own)|tf.cast(tf.range(last), own)|tf.eye(last, dtype=own)"
    "|tf.fill(tf.shape(x), tf.cast(c, own))|tf.cast(tf.shape(x)[-1], own)}"
)

_ARITHMETIC = f"""
{_UNARY}(x)
{_UNARY}({_UNARY}(x))
x {_BINARY} {_OPERAND}
x {_BINARY} {_OPERAND}
{{c|y|constant}} {_BINARY} x
tf.{{maximum|minimum|math.floormod|truncatediv|truncatemod|atan2|math.divide_no_nan|math.xlogy}}(x, {_OPERAND})
tf.math.{{squared_difference|multiply_no_nan|xdivy|logical_xor}}(x, y)
tf.bitwise.{{bitwise_and|bitwise_xor|left_shift|right_shift}}(x, {{n|y}})
tf.clip_by_value(x, {{c, d|-1, 2|y, z}})
tf.where(x {{>|<=|==}} {{c|y}}, {{x|y}}, {{y|z|broadcast}})
tf.cast(x, dtype)
tf.cast(tf.cast(x, dtype), {{own|tf.float32|tf.int32}})
tf.bitcast(x, dtype)
tf.math.logical_{{and|or|xor}}(x {{>|<=|!=}} c, x {{>|<|==}} {{c|d}})
"""
_REDUCTIONS = f"""
{_REDUCTION}(x{{|, dim|, dim|, [dim, dim2]|, []}})
{_REDUCTION}({_UNARY}(x){{|, dim}})
{_REDUCTION}(x {_BINARY} {_OPERAND}, dim)
x {{-|/|==}} {_REDUCTION}(x, dim, keepdims=True)
tf.{{cumsum|math.cumprod|math.cumulative_logsumexp}}(x, dim, {{True|False}}, {{True|False}})
tf.nn.{{softmax|log_softmax}}(x, dim)
tf.sort(x, dim, {{"ASCENDING"|"DESCENDING"}})
tf.math.top_k({{x|{_UNARY}(x)}}, n)[{{0|1}}]
tf.math.unsorted_segment_{{sum|max|min|prod|mean}}({{x|{_UNARY}(x)}}, index, size + m)
tf.nn.{{max|avg}}_pool({{x|{_UNARY}(x)}}, 2, n, {{"SAME"|"VALID"}})
"""
_MOVEMENT = """
x[part]
x[part]
x[{::-1|..., ::-1|::-2|-2::-1}]
tf.reshape(x, reshaped)
tf.transpose(x, axes)
tf.transpose(tf.transpose(x, axes), {inverse|axes2})
tf.{expand_dims(x, dim)|squeeze(x)|reverse(x, [dim])|roll(x, n - 2, dim)|repeat(x, n, dim)}
tf.{concat|stack}([x, {y|x|y, z|y, x|tf.zeros_like(x)}], dim)
tf.{concat|stack}([x, y], dim)[part]
tf.concat([x[:k], {x|y}[{k|n}:]], 0)
t = tf.split(x, [k, size - k], dim); tf.concat({t|t[::-1]}, {dim|dim|dim2})
tf.stack(tf.unstack(x, axis=dim), dim2)
tf.pad(x, pads, {"CONSTANT"|"REFLECT"|"SYMMETRIC"|constant_values=c})
tf.pad(x, pads, constant_values=c)[part]
tf.pad(tf.pad(x, pads, constant_values=c), pads, constant_values=d)
tf.gather(x, {index|order|k|tf.range(size)}, axis=dim)
tf.tensor_scatter_nd_{add|max|min|sub}(x, index[:, None], y)
tf.tensor_scatter_nd_update(x, order[:, None], y)
tf.scatter_nd(index[:, None], x, shape)
tf.tile(x[None], [n] + [1] * len(shape))
tf.broadcast_to(x, [n] + shape)
tf.linalg.{band_part(x, m - 1, n - 2)|diag_part(x)|diag(x)|matrix_transpose(x)}
"""
_REWRITES = f"""
x {_BINARY} {_MADE}
{_MADE} {_BINARY} x
x {{* 1|+ 0|- 0|/ 1|** 1|* 0|** 0|** 2|** 0.5|** -1|** 3|// 1|% 1|* -1|// -1|% 4|// 4}}
x {{-|/|==|!=|//|+}} x
(x {{+ c) - c|* c) / c|// n) * n|+ y) - y|+ c) + d|* c) * d|- c) > d|* c) > d|% n) % 2|** 2) ** 0.5}}
{{x * y + x * z|x / y + z / y|y / x + z / x|x / (y / z)|(x - y) ** 2|tf.add_n([x, x, y])|-x - -y}}
{{tf.exp(x) - 1|tf.math.log(1 + x)|y / tf.sqrt(x)|tf.exp(x) * tf.exp(y)|tf.logical_not(x < y)}}
tf.{{maximum|minimum}}(tf.{{maximum|minimum}}(x, c), d)
tf.maximum(x, x * c)
tf.concat([{_UNARY}(x), {_UNARY}(y)], dim)
x @ matrix
{_UNARY}({{x @ matrix + bias|tf.nn.bias_add(x @ matrix, bias)}})
tf.matmul({{x|tf.transpose(x, axes)}}, {{y|tf.transpose(y, axes)}}, {{transpose_a|transpose_b|adjoint_b}}=True)
tf.einsum({{"...i,...i->..."|"ij,ij->j"|"ij,kj->ki"|"i...,j...->ij"}}, x, y)
"""
_CONTROL = f"""
for i in tf.range({{n + 1|m|count|tf.shape(x)[0]}}): x = x {{+|*|-}} {{y|c|tf.cast(i, own)|x[::-1]}}
for i in tf.range({{first|first - 1, -1, -1|0, first, 2}}): x = x + y[i]
for i in tf.range(first): x = tf.tensor_scatter_nd_update(x, [[i]], [x[i - 1] + y[i]])
for i in range(n + 1): x = {_UNARY}(x)
if {{s > c|tf.reduce_sum(x) > c|tf.size(x) > 4|tf.reduce_any(x == y)}}: x = x {{+|*}} {{2|y}}
tf.cond(tf.reduce_max(x) > c, lambda: {{x|x + y}}, lambda: {{y|x * 2}})
tf.{{map_fn|vectorized_map}}(lambda r: {{r * 2|r[::-1]|tf.reduce_sum(r)|r + x[0]}}, x)
tf.scan(lambda p, q: p {{+|*|-}} q, x, reverse={{True|False}})
tf.{{foldl|foldr}}(lambda p, q: p {{+|*|-}} q, x)
tf.switch_case(tf.cast(tf.reduce_sum(x) > c, tf.int32) {{+|-}} m, [lambda: x, lambda: x + y, lambda: y])
x[{{:count|count:|-count:|:tf.shape(x)[0] // 2}}]
tf.reshape(x, [{{-1, tf.shape(x)[-1]|tf.shape(x)[0], -1}}])
"""
_ARRAY = "tf.TensorArray(own, {first|first, True|0, True|1, True}, clear_after_read=False)"
_TENSOR_ARRAYS = f"""
{_ARRAY}.unstack(x).{{stack()|concat()|read(first - 1)|gather([first - 1, 0])|size()}}
{_ARRAY}.unstack(x).write({{0|first - 1|first}}, y[0]).{{stack|concat}}()
tf.while_loop(lambda j, v: j < first, lambda j, v: (j + 1, v.write(j, x[j] {{+ y[0]|* 2}})), (0, {_ARRAY}))[1].stack()
"""
_SHAPED_BY_DATA = """
tf.boolean_mask(x, {mask|x > c})
tf.where({mask|x > c})
tf.unique(tf.reshape(x, [-1]))[{0|1}]
tf.repeat(x, index, axis=dim)
x[:tf.reduce_sum(tf.cast(x > c, tf.int32)) % first]
"""

PATTERNS = (
    Patterns(2.5, _ARITHMETIC),
    Patterns(2.5, _REDUCTIONS),
    Patterns(3, _MOVEMENT),
    Patterns(3, _REWRITES),
    Patterns(0.8, _CONTROL),
    Patterns(0.2, _TENSOR_ARRAYS),
    Patterns(0.6, _SHAPED_BY_DATA),
)
