"""NumPy's normal draws for a batch of replicates' streams, to the bit, without their generators.

Salmon, J. K., Moraes, M. A., Dror, R. O. and Shaw, D. E. (2011). Parallel random numbers: as easy
as 1, 2, 3. Proceedings of SC11.

Marsaglia, G. and Tsang, W. W. (2000). The ziggurat method for generating random variables. Journal
of Statistical Software 5(8).
"""

import functools
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic

from simstudy.core.adapters.for_numba import ziggurat
from simstudy.core.arrays import Floats, Integers
from simstudy.core.streams import Consecutive, Generators
from simstudy.numerics.compiling import kernel, subroutine

_MULTIPLIERS = np.uint64(0xD2E7470EE14C6C93), np.uint64(0xCA5A826395121157)
_KEY_STEPS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBB67AE8584CAA73B)
_INSIDE, _HEIGHTS = ziggurat.ki_double.astype(np.int64), ziggurat.fi_double
_SIGNED_WIDTHS = np.concatenate([ziggurat.wi_double, -ziggurat.wi_double])
_TAIL, _INVERSE_TAIL = ziggurat.ziggurat_nor_r, ziggurat.ziggurat_nor_inv_r
_MOST_BLOCKS = 64


def draw(rngs: Consecutive, size: int) -> Floats:
    """What `standard_normal(size)` gives for each generator, none of which has been made yet."""
    rows = np.empty((len(rngs), size))
    key = np.array(rngs.stream, dtype=np.uint64)
    _fill(rows, key, rngs.replicates.start, rngs.words_used, np.empty(4 * _MOST_BLOCKS, np.int64))
    return rows


@functools.cache
def agree_with_numpy() -> bool:
    """NumPy does not promise to keep its algorithm, nor to round alike on every processor."""
    rngs, size = Consecutive(Generators(), (1, 2), range(1)), 100_000
    theirs = Generators().one(((1, 2), 0)).standard_normal(size)
    return not config.DISABLE_JIT and np.array_equal(draw(rngs, size)[0], theirs)


@kernel
def _fill(rows: Floats, key: Any, first: int, words_used: Integers, words: Integers) -> None:
    size = rows.shape[1]
    for row in range(len(rows)):
        stream, position, t = (key[0], key[1], np.uint64(first + row)), words_used[row], 0
        while t < size:
            start, blocks = position - position % 4, min((size - t) // 4 + 2, _MOST_BLOCKS)
            for block in range(blocks):
                four = _philox(stream, start // 4 + block)
                for i in range(4):
                    words[np.uint64(4 * block + i)] = four[i]
            while t < size and position < start + 4 * blocks:
                word = words[np.uint64(position - start)]
                position += 1
                layer, across = word & 0xFF, (word >> 9) & (2**52 - 1)
                x = across * _SIGNED_WIDTHS[word & 0x1FF]
                if across >= _INSIDE[layer]:  # about one time in a hundred
                    x, position = _at_edge(x, layer, across, stream, position)
                    if math.isnan(x):
                        continue
                rows[row, np.uint64(t)] = x
                t += 1
        words_used[row] = position


@subroutine
def _at_edge(x: float, layer: int, across: int, stream: Any, position: int) -> tuple[float, int]:
    """The draw for a point that may lie above the density, or NaN; and the next word's position."""
    if layer > 0:
        gap = _HEIGHTS[layer - 1] - _HEIGHTS[layer]
        height = gap * _uniform(stream, position) + _HEIGHTS[layer]
        return x if height < math.exp(-0.5 * x * x) else math.nan, position + 1
    while True:
        beyond = -_INVERSE_TAIL * math.log1p(-_uniform(stream, position))
        exponential = -math.log1p(-_uniform(stream, position + 1))
        position += 2
        if 2 * exponential > beyond * beyond:
            return -(_TAIL + beyond) if across & 0x100 else _TAIL + beyond, position


@subroutine
def _uniform(stream: Any, position: int) -> float:
    return (_philox(stream, position // 4)[position % 4] >> np.uint64(11)) * 2.0**-53


@subroutine(forceinline=True)
def _philox(stream: Any, block: int) -> Any:
    """Four words of Philox4x64-10, from the two words of a key and a replicate's number."""
    first_key, second_key, d = stream
    a, b, c = np.uint64(block + 1), np.uint64(0), np.uint64(0)
    for _ in range(10):
        high_a, low_a = _wide_product(a, _MULTIPLIERS[0])
        high_c, low_c = _wide_product(c, _MULTIPLIERS[1])
        a, b, c, d = high_c ^ b ^ first_key, low_c, high_a ^ d ^ second_key, low_a
        first_key, second_key = first_key + _KEY_STEPS[0], second_key + _KEY_STEPS[1]
    return a, b, c, d


@intrinsic
def _wide_product(typing: Any, left: Any, right: Any) -> Any:
    """The high and the low word of the product of two unsigned words."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        halves = [builder.trunc(half, word) for half in (builder.lshr(product, wide(64)), product)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(types.uint64, 2)(types.uint64, types.uint64), emit
