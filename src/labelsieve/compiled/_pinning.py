"""Hands a large tuple of arrays to a kernel without unpacking it at every call.

Numba unpacks each array of an argument each time, which for the committee's hundred arrays takes
as long as a row. A `Pinned` keeps the unpacked form from its first call.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

from labelsieve.compiled._arrays import arrays_of, zeros

_BYTES_PER_ARRAY = 256  # Numba describes an array of three dimensions in 88


class Pinned(NamedTuple):
    state: Any  # keeps the arrays alive; they may be written to, but not replaced
    address: int
    unpacked: Any


def pin(state: tuple[Any, ...]) -> Pinned:
    unpacked = zeros(_BYTES_PER_ARRAY * len(list(arrays_of(state))), dtype="uint8")
    return Pinned(state, unpacked.ctypes.data, unpacked)


class _PinnedType(types.Type):
    def __init__(self, state: Any) -> None:
        self.state = state
        super().__init__(f"Pinned({state})")


typeof_impl.register(Pinned)(lambda value, c: _PinnedType(typeof_impl(value.state, c)))
register_model(_PinnedType)(models.OpaqueModel)


def _parts(context: Any, builder: Any, kind: _PinnedType, address: Any) -> tuple[Any, Any]:
    """Pointers to the mark that the state is unpacked, and to the state."""
    layout = ir.LiteralStructType([cgutils.intp_t, context.get_value_type(kind.state)])
    record = builder.bitcast(address, layout.as_pointer())
    return cgutils.gep_inbounds(builder, record, 0, 0), cgutils.gep_inbounds(builder, record, 0, 1)


@unbox(_PinnedType)
def _unbox(kind: _PinnedType, pinned: Any, c: Any) -> Any:
    address = c.pyapi.long_as_voidptr(c.pyapi.tuple_getitem(pinned, 1))
    mark, state = _parts(c.context, c.builder, kind, address)
    with cgutils.if_unlikely(c.builder, cgutils.is_null(c.builder, c.builder.load(mark))):
        c.builder.store(c.unbox(kind.state, c.pyapi.tuple_getitem(pinned, 0)).value, state)
        c.builder.store(cgutils.intp_t(1), mark)
    return NativeValue(address)


@intrinsic
def unpin(_: Any, pinned: Any) -> Any:
    """Inside a kernel, the state itself."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_parts(context, builder, pinned, args[0])[1])

    return pinned.state(pinned), generate
