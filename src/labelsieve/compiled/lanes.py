"""`Lanes`: sixteen float32 values that a kernel handles as one.

The learners' loops are a few dozen elements long, where a compiler's own vectorising spends more
on loop edges than on work. `Lanes` is LLVM's portable vector type, so it compiles to whatever the
processor has. It supports `+ - * /`, `abs`, `min` and `max`, with a number on either side, and
comparisons, whose results combine with `&` and go to `where`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16  # float32 values in a cache line, and in a register of AVX-512

Lanes = Any  # exists only inside kernels

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


class _VectorType(types.Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)


_lanes, _mask = _VectorType("Lanes"), _VectorType("LaneMask")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(
            manager, kind, _FLOATS if kind == _lanes else ir.VectorType(ir.IntType(1), WIDTH)
        )


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _VectorType):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lanewise(build: Callable[..., Any]) -> Callable[..., Any]:
    """Code generator that hands `build` every argument as a vector."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return build(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    return generate


def _define(operation: Any, build: Callable[..., Any], result: Any, operand: Any = _lanes) -> None:
    type_callable(operation)(lambda _: lambda a, b: result if operand in (a, b) else None)
    vector, number = _VectorType, types.Number
    for pair in ((vector, vector), (vector, number), (number, vector)):
        lower_builtin(operation, *pair)(_lanewise(build))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _choice(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _llvm(name: str) -> Callable[..., Any]:
    def build(builder: Any, a: Any) -> Any:
        shape = ir.FunctionType(_FLOATS, [_FLOATS])
        full_name = f"llvm.{name}.v{WIDTH}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, full_name), [a])

    return build


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _arithmetic(_instruction), _lanes)
    _define(getattr(operator, f"i{_name}"), _arithmetic(_instruction), _lanes)
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), _comparison(_sign), _mask)
_define(operator.and_, lambda builder, a, b: builder.and_(a, b), _mask, operand=_mask)
_define(min, _choice("<"), _lanes)
_define(max, _choice(">"), _lanes)
type_callable(abs)(lambda _: lambda a: _lanes if a == _lanes else None)
lower_builtin(abs, _VectorType)(_lanewise(_llvm("fabs")))


def _unary(build: Callable[..., Any], result: Any = _lanes) -> Any:
    return intrinsic(lambda _, a: (result(a), _lanewise(build)))


def _reduction(combine: Callable[..., Any]) -> Any:
    def build(builder: Any, a: Any) -> Any:
        for half in (8, 4, 2, 1):
            swapped = _INTEGERS([lane ^ half for lane in range(WIDTH)])
            a = combine(builder, a, builder.shuffle_vector(a, a, swapped))
        return builder.extract_element(a, cgutils.int32_t(0))

    return _unary(build, types.float32)


def _first_lane(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(WIDTH))
    return builder.zext(builder.cttz(bits, cgutils.false_bit), ir.IntType(64))


spread = _unary(lambda builder, a: a)
sqrt = _unary(_llvm("sqrt"))
floor = _unary(_llvm("floor"))
total = _reduction(_arithmetic("fadd"))
lowest = _reduction(_choice("<"))
highest = _reduction(_choice(">"))
first_lane = _unary(_first_lane, types.int64)  # WIDTH when no lane is set
bit_pattern = _unary(lambda builder, a: builder.sitofp(builder.bitcast(a, _INTEGERS), _FLOATS))
from_bit_pattern = _unary(lambda builder, a: builder.bitcast(builder.fptosi(a, _INTEGERS), _FLOATS))


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ... 15."""
    return _lanes(), _lanewise(lambda builder: _FLOATS([float(lane) for lane in range(WIDTH)]))


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    return _lanes(mask, a, b), _lanewise(lambda builder, *args: builder.select(*args))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Where the lanes lie: `args` are an array and an index, or a tuple of them."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, args[0])
    if isinstance(index_kind, types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, args[1]), index_kind, strict=True))
    else:
        pairs = [(args[1], index_kind)]
    index = [context.cast(builder, *pair, types.intp) for pair in pairs]
    if context.enable_boundscheck:
        last = [*index[:-1], builder.add(index[-1], cgutils.intp_t(WIDTH - 1))]
        cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _fits(array: Any, index: Any) -> bool:
    count = len(index) if isinstance(index, types.BaseTuple) else 1
    return (array.dtype, array.layout, array.ndim) == (types.float32, "C", count)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The sixteen values that start at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4, typ=_FLOATS)

    return (_lanes(array, index), generate) if _fits(array, index) else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write sixteen values, starting at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _as_lanes(context, builder, args[2], signature.args[2])
        builder.store(lanes, _address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return (types.none(array, index, value), generate) if _fits(array, index) else None
