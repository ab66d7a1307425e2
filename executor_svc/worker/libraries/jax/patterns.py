"""Steps that XLA rewrites, or that have batching rules. `programs/patterns.py` has the notation."""

from executor_svc.worker.run.compilers import Patterns

_UNARY = (
    "{jnp.abs|jnp.negative|jax.nn.relu|jax.nn.sigmoid|jnp.tanh|jnp.exp|jnp.log|jnp.log1p|jnp.sqrt"
    "|lax.rsqrt|jnp.square|jnp.floor|jnp.round|jnp.sign|jnp.reciprocal|jnp.sin|jnp.invert}"
)
_BINARY = "{+|+|-|*|*|/|//|%|**|<|<=|==|!=|>|&}"
_OPERAND = "{y|y|c|c|row|broadcast|point|other|constant}"
_REDUCTION = "{sum|sum|mean|prod|max|min|any|all|argmax|argmin|var}"
_MADE = (
    "{jnp.zeros_like(x)|jnp.ones_like(x)|jnp.full(shape, c)|jnp.arange(last)|jnp.eye(last)"
    "|jnp.arange(last, dtype=dtype)|jnp.arange(numel).reshape(shape)|jnp.arange(last)[::-1]}"
)

_ARITHMETIC = f"""
{_UNARY}(x)
{_UNARY}({_UNARY}(x))
x {_BINARY} {_OPERAND}
{{c|y}} {_BINARY} x
jnp.{{maximum|minimum|fmod|arctan2|copysign|left_shift|right_shift}}(x, {_OPERAND})
jnp.clip(x, c, d)
jnp.where(x {{>|<=|==}} {{c|y}}, {{x|c}}, {{y|d|broadcast}})
x.astype(dtype){{|.astype(own)}}
jnp.logical_{{and|or|xor}}(x {{>|<=|!=}} c, x {{>|<|==}} {{c|d}}){{|.astype(own)}}
jnp.{{maximum|fmod|arctan2|hypot|logaddexp|nextafter|power|subtract}}(x, x)
"""
_REDUCTIONS = f"""
x.{_REDUCTION}({{|dim|dim}})
(x {_BINARY} {_OPERAND}).{_REDUCTION}({{|dim}})
x {{-|/|==}} x.{_REDUCTION}(dim, keepdims=True)
lax.{{cumsum|cumprod|cummax|cummin}}(x, axis, reverse={{True|False}})
jax.nn.{{softmax|log_softmax|logsumexp}}(x, dim)
jnp.{{sort|argsort}}(x, dim, descending={{True|False}})
lax.top_k(x, n)[{{0|1}}]
jnp.broadcast_to(x, [{{n|70}}] + shape).{_REDUCTION}({{|0|-1}})
lax.reduce_window(x, {{jnp.array(0, own), lax.add|-inf, lax.max}}, [n] * len(shape), [{{1|2}}] * len(shape), {{pads|"SAME"|[(m - 1, n - 2)] * len(shape)}})
lax.reduce_window(x, {{0|0.0}}, lax.add, [n] * len(shape), [{{1|2}}] * len(shape), pads, [{{1|2}}] * len(shape), [{{1|2}}] * len(shape))
lax.conv_general_dilated(x[None, None], y[None, None, :n], [{{1|2}}] * len(shape), {{pads|[(m - 1, n - 2)] * len(shape)}}, [{{1|2}}] * len(shape))[0, 0]
"""
_MOVEMENT = """
x[part]
x[{::-1|..., ::-1|::-2|by_index|by_order|at_k}]
x.reshape(reshaped)
x.transpose(axes){|.transpose(axes2)|.reshape(shape)}
jnp.{flip(x, dim)|roll(x, n - 2, dim)|repeat(x, n, dim)|tril(x, m - 1)|tile(x, n)|diagonal(x)}
jnp.{concatenate|stack}([x, {y|x|y, x|jnp.zeros_like(x)}], dim){|[part]}
jnp.pad(x, pads, {constant_values=c|"reflect"|"edge"|"wrap"}){|[part]}
lax.pad(x, jnp.array(c, own), [(m - 1, n - 2, m % 2)] * len(shape))
jnp.broadcast_to(x, [n] + shape)
jnp.take_along_axis(x, indices, dim)
x.at[part].{set|add|multiply|max|min}({c|y[part]|x[part2]|point})
x.at[{by_order|at_k}].{set|add|multiply|max}(c)
x.at[by_index].{add|multiply|max|min}({y|x})
x.at[{index + n|index - n|jnp.arange(first) + n}].{get(mode="fill", fill_value=0)|get(mode="clip")|add(y, mode="drop")}
lax.dynamic_slice_in_dim(x, {k|index[0]|index[0] + n}, n, axis)
lax.dynamic_update_slice_in_dim(x, {x|y}[{:n|n:|:-1|::-1}], {0|1|k|index[0]|index[0] + n}, 0)
"""
_REWRITES = f"""
x {_BINARY} {_MADE}
{_MADE} {_BINARY} {{x|c}}
x {{* 1|+ 0|/ 1|** 1|* 0|** 0|** 2|** 0.5|** -1|// 1|% 1|// -1|% 4|// 4}}
x {{-|/|==|!=|//}} x
(x {{+ c) - c|* c) / c|// n) * n|+ y) - y|* c) * d|- c) > d|* c) > d|% n) % 2|** 2) ** 0.5}}
jnp.{{maximum|minimum}}(jnp.{{maximum|minimum}}(x, c), d)
x @ matrix{{| + bias| + y @ matrix}}
jnp.where(jnp.arange(last) {{<|==|>=|%}} n, x, {{y|c}})
x[..., {{(jnp.arange(last) + n) % last|jnp.arange(last) // n|jnp.arange(last) - n}}]
jnp.einsum({{"...i,...i->..."|"ij,ij->j"|"ij,kj->ki"}}, x, y)
"""
_CONTROL = """
for i in range(n + 1): x = x {+|*|-} {y|i|x[::-1]}
lax.fori_loop(0, n, lambda j, v: {v + j|v * y|v.at[j].set(v[j - 1] + 1)}, x)
lax.scan(lambda p, q: (p {+|*} q, {p|p - q}), x[0], y, reverse={True|False})[{0|1}]
lax.while_loop(lambda s: s[0] {<|<=} n + 2, lambda s: (s[0] + {1|2|3}, s[1] {+ y|* 2}), (m, x))[{0|1|1}]
lax.cond(x.sum() > c, lambda: {x|x + y}, lambda: {y|x * 2})
lax.associative_scan(jnp.{add|maximum}, x, axis=axis, reverse={True|False})
"""

PATTERNS = (
    Patterns(2, _ARITHMETIC),
    Patterns(2, _REDUCTIONS),
    Patterns(4, _MOVEMENT),
    Patterns(2.5, _REWRITES),
    Patterns(0.5, _CONTROL),
)
