"""Copy short integer ranges in fixed-size blocks, to avoid branches on their length.

One side of a window has only a few words, so a loop over it is dominated by the mispredicted exit
branch. The counting kernels therefore concatenate many sides, and then loop over the result.
"""

from dtsm_dask.utils.arrays import IntArray
from dtsm_dask.utils.jit import compile_inline_no_refcount
from dtsm_dask.utils.simd import COPY_BLOCK_LENGTH, copy_block


@compile_inline_no_refcount
def copy_range(source: IntArray, start: int, stop: int, destination: IntArray, offset: int) -> int:
    """Copy ``source[start:stop]`` to ``destination[offset:]``, and return the end offset.

    Up to ``COPY_BLOCK_LENGTH`` elements after the end offset are overwritten, so ``destination``
    needs that much padding.
    """
    if stop + COPY_BLOCK_LENGTH > len(source):
        for i in range(stop - start):
            destination[offset + i] = source[start + i]
    else:
        copy_block(source, start, destination, offset)
        copied_count = COPY_BLOCK_LENGTH
        while copied_count < stop - start:
            copy_block(source, start + copied_count, destination, offset + copied_count)
            copied_count += COPY_BLOCK_LENGTH
    return offset + stop - start
