"""SIMD and bit-level intrinsics for Numba kernels. All of the package's LLVM IR is in this module.

- Float vectors: ``load_vector``, ``store_vector``, ``broadcast_scalar``, ``multiply_vectors``,
  ``multiply_add`` and ``sum_vector``.
- Bit masks: ``mask_positive_elements``, ``compare_bytes`` and ``count_trailing_zeros``.
- Memory: ``copy_block`` and ``prefetch``.

A float vector is an LLVM vector of ``SIMD_WIDTH`` float32 elements. The compiler keeps it in
registers, and splits it to suit the CPU: 4 registers with AVX-512, 8 with AVX2 and 16 with NEON. A
loop over an array row would instead load and store its accumulator at every step.

Intrinsics can be called only from compiled code, and without their first parameter, which Numba
supplies. They check no bounds and require no alignment. Arrays must be C-contiguous, and are
indexed as if flattened.

Each definition runs at compile time: it receives the Numba types of the arguments, and returns the
signature and a function that emits the IR, or None to reject those types. The emitters call the
undocumented ``make_array``, ``cast`` and ``get_data_type`` methods of Numba's target context.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

SIMD_WIDTH = 64  # Elements per float vector, so that a mask of them fits a uint64.
BYTE_VECTOR_WIDTH = 64  # Bytes per call of `compare_bytes`.
COPY_BLOCK_LENGTH = 16  # Elements per call of `copy_block`.
CACHE_LINE_BYTES = 64

type SimdVector = Any
"""A float vector in the annotations of a kernel. It has no Python representation."""

type _Definition = tuple[Any, Callable[..., Any]] | None

_INT32 = ir.IntType(32)
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), SIMD_WIDTH)


class _SimdVectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="SimdVector")


@register_model(_SimdVectorType)
class _SimdVectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: _SimdVectorType) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


_VECTOR = _SimdVectorType()


def _declare_intrinsic(define: Callable[..., _Definition]) -> Callable[..., Any]:
    """Apply Numba's ``intrinsic`` decorator, which has no type annotations."""
    return cast(Callable[..., Any], intrinsic(define))


def _is_contiguous(array_type: Any, dtype: Any) -> bool:
    return bool(array_type.layout == "C" and array_type.dtype == dtype)


def _emit_data_pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


def _emit_element_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, pointee_type: Any
) -> Any:
    """Emit the address of element ``index`` of ``array``, as a pointer to ``pointee_type``."""
    pointer = builder.gep(_emit_data_pointer(context, builder, array_type, array), [index])
    return builder.bitcast(pointer, pointee_type.as_pointer())


def _emit_vector_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit the address of float vector ``arguments[1]`` of the array ``arguments[0]``."""
    data = _emit_data_pointer(context, builder, signature.args[0], arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _LLVM_VECTOR.as_pointer()), [index])


def _emit_broadcast(builder: Any, scalar: Any, width: int) -> Any:
    """Emit a vector of ``width`` copies of ``scalar``."""
    vector = builder.insert_element(ir.VectorType(scalar.type, width)(None), scalar, _INT32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, width)(None))


# Float vectors


@_declare_intrinsic
def load_vector(typing_context: Any, array: Any, index: Any) -> _Definition:
    """Return the ``SIMD_WIDTH`` elements of the float32 ``array`` at ``index * SIMD_WIDTH``."""

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_vector_pointer(context, builder, signature, arguments), align=4)

    return (_VECTOR(array, index), emit_ir) if _is_contiguous(array, types.float32) else None


@_declare_intrinsic
def store_vector(typing_context: Any, array: Any, index: Any, vector: Any) -> _Definition:
    """Write ``vector`` to the float32 ``array`` at ``index * SIMD_WIDTH``."""

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _emit_vector_pointer(context, builder, signature, arguments)
        builder.store(arguments[2], pointer, align=4)

    if not _is_contiguous(array, types.float32):
        return None
    return types.void(array, index, _VECTOR), emit_ir


@_declare_intrinsic
def broadcast_scalar(typing_context: Any, scalar: Any) -> _Definition:
    """Return a vector whose elements all equal ``float32(scalar)``."""

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = context.cast(builder, arguments[0], scalar, types.float32)
        return _emit_broadcast(builder, element, SIMD_WIDTH)

    return _VECTOR(scalar), emit_ir


@_declare_intrinsic
def multiply_vectors(typing_context: Any, a: Any, b: Any) -> _Definition:
    """Return the element-wise ``a * b``."""

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments)

    return _VECTOR(_VECTOR, _VECTOR), emit_ir


@_declare_intrinsic
def multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> _Definition:
    """Return the element-wise ``a * b + c``, fused if the CPU supports it."""

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(_LLVM_VECTOR, [_LLVM_VECTOR] * 3)
        name = f"llvm.fmuladd.v{SIMD_WIDTH}f32"
        return builder.call(builder.module.declare_intrinsic(name, (), function_type), arguments)

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR), emit_ir


@_declare_intrinsic
def sum_vector(typing_context: Any, vector: Any) -> _Definition:
    """Return the sum of the elements of ``vector``, by pairwise addition in a fixed order."""

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        while (half_width := sums.type.count // 2) > 0:
            mask_type = ir.VectorType(_INT32, half_width)
            masks = (mask_type(list(range(start, start + half_width))) for start in (0, half_width))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, mask) for mask in masks))
        return builder.extract_element(sums, _INT32(0))

    return types.float32(_VECTOR), emit_ir


# Bit masks


@_declare_intrinsic
def mask_positive_elements(typing_context: Any, vector: Any) -> _Definition:
    """Return a uint64 whose bit ``n`` is set if ``vector[n] > 0``."""

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", arguments[0], _LLVM_VECTOR(None))
        return builder.bitcast(is_positive, ir.IntType(SIMD_WIDTH))

    return types.uint64(_VECTOR), emit_ir


@_declare_intrinsic
def compare_bytes(typing_context: Any, data: Any, offset: Any, byte: Any) -> _Definition:
    """Return a uint64 whose bit ``n`` is set if ``data[offset + n] == byte``."""

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index, value = arguments
        pattern = _emit_broadcast(builder, value, BYTE_VECTOR_WIDTH)
        pointer = _emit_element_pointer(context, builder, data, array, index, pattern.type)
        is_equal = builder.icmp_unsigned("==", builder.load(pointer, align=1), pattern)
        return builder.bitcast(is_equal, ir.IntType(BYTE_VECTOR_WIDTH))

    if not _is_contiguous(data, types.uint8):
        return None
    return types.uint64(data, types.intp, types.uint8), emit_ir


@_declare_intrinsic
def count_trailing_zeros(typing_context: Any, mask: Any) -> _Definition:
    """Return the index of the lowest set bit of ``mask``, or its bit width if it is 0.

    The result has the integer type of ``mask``.
    """

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_zero_undefined = ir.IntType(1)(0)
        return builder.cttz(arguments[0], is_zero_undefined)

    return (mask(mask), emit_ir) if isinstance(mask, types.Integer) else None


# Memory


@_declare_intrinsic
def copy_block(
    typing_context: Any, source: Any, source_offset: Any, destination: Any, destination_offset: Any
) -> _Definition:
    """Copy ``COPY_BLOCK_LENGTH`` elements between two arrays of the same dtype."""

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source_array, source_index, destination_array, destination_index = arguments
        block_type = ir.VectorType(context.get_data_type(source.dtype), COPY_BLOCK_LENGTH)
        source_pointer = _emit_element_pointer(
            context, builder, source, source_array, source_index, block_type
        )
        destination_pointer = _emit_element_pointer(
            context, builder, destination, destination_array, destination_index, block_type
        )
        builder.store(builder.load(source_pointer, align=1), destination_pointer, align=1)

    if source.layout != "C" or not _is_contiguous(destination, source.dtype):
        return None
    return types.void(source, types.intp, destination, types.intp), emit_ir


@_declare_intrinsic
def prefetch_element(typing_context: Any, array: Any, index: Any) -> _Definition:
    """Start to load the cache line that contains element ``index`` of ``array``."""

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        offset = context.cast(builder, arguments[1], index, types.intp)
        byte_type = ir.IntType(8)
        pointer = _emit_element_pointer(context, builder, array, arguments[0], offset, byte_type)
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], function_type)
        read_access, highest_locality, data_cache = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [pointer, read_access, highest_locality, data_cache])

    return (types.void(array, index), emit_ir) if array.layout == "C" else None
