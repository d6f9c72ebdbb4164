"""Sixteen float32 as one value inside a kernel. LLVM turns each operation into the processor's vector instructions."""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
Lanes = Any

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(numba.types.Type):
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, table: Any, args: Any, of: Any = _VECTOR) -> Any:
    array = context.make_array(table)(context, builder, args[0])
    strides = cgutils.unpack_tuple(builder, array.strides)
    offsets = [builder.mul(index, stride, flags=["nsw"]) for index, stride in zip(args[1:3], strides, strict=True)]
    start = builder.bitcast(array.data, ir.IntType(8).as_pointer())
    return builder.bitcast(builder.gep(builder.gep(start, offsets[:1]), offsets[1:]), of.as_pointer())


def _in_every_lane(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def load(typing_context: Any, table: Any, row: Any, column: Any) -> Any:
    """`table[row, column : column + LANES]`, unchecked. The table's columns must lie side by side."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, table, args), align=4)

    return _LANES(table, numba.int64, numba.int64), generate


@intrinsic
def store(typing_context: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, table, args), align=4)

    return numba.void(table, numba.int64, numba.int64, _LANES), generate


@intrinsic
def each(typing_context: Any, number: Any) -> Any:
    """One number in every lane."""
    return _LANES(numba.float32), lambda context, builder, signature, args: _in_every_lane(builder, args[0])


@intrinsic
def load_each(typing_context: Any, table: Any, row: Any, column: Any) -> Any:
    """`each(table[row, column])`, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _in_every_lane(builder, builder.load(_address(context, builder, table, args, _VECTOR.element)))

    return _LANES(table, numba.int64, numba.int64), generate


@intrinsic
def if_above(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left > right else otherwise`, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda left, right: _LANES if left == right == _LANES else None)
    # "contract" lets a product and a sum become one instruction.
    lower_builtin(operation, _LANES, _LANES)(
        lambda context, builder, signature, args: getattr(builder, instruction)(*args, flags=["contract"])
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
