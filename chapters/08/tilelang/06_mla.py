# mypy: allow-untyped-decorators
"""MLA decoding. A block takes 16 heads over one split of a sequence's cache, and reads each token once.

Both products are transposed, with the heads as columns: a wgmma has 64 rows, but may have as few as 8 columns.
"""

import math
from typing import Any

import tilelang.language as T

BATCH, HEADS, LENGTH, SPLITS = T.dynamic("batch, heads, length, splits")
KEY_DIM, VALUE_DIM, TILE_H = 576, 512, 16
ROPE_DIM = KEY_DIM - VALUE_DIM
SCALE = math.log2(math.e) / math.sqrt(192)
BF16 = T.bfloat16


def decode(tile: int, stages: int, fence: bool) -> Any:
    """fence is for a Hopper, when a tile is too small for wgmma and so is read with ordinary loads."""

    @T.prim_func
    def decode(
        q: T.Tensor[[BATCH, HEADS, KEY_DIM], BF16],
        cache: T.Tensor[[BATCH, LENGTH, KEY_DIM], BF16],
        out: T.Tensor[[BATCH, HEADS, VALUE_DIM], BF16],
        parts: T.Tensor[[BATCH, SPLITS, HEADS, VALUE_DIM], T.float32],
        log_totals: T.Tensor[[BATCH, SPLITS, HEADS], T.float32],
        span: T.int32,  # tiles in a split
    ) -> None:
        with T.Kernel(T.ceildiv(HEADS, TILE_H), SPLITS, BATCH, threads=128) as (x, split, sequence):
            q_value = T.alloc_shared((TILE_H, VALUE_DIM), BF16)
            q_rope = T.alloc_shared((TILE_H, ROPE_DIM), BF16)
            values = T.alloc_shared((tile, VALUE_DIM), BF16)
            rope = T.alloc_shared((tile, ROPE_DIM), BF16)
            weights = T.alloc_shared((tile, TILE_H), BF16)
            result = T.alloc_shared((TILE_H, VALUE_DIM), BF16)
            fade = T.alloc_shared((TILE_H,), T.float32)
            scores = T.alloc_fragment((tile, TILE_H), T.float32)
            sums = T.alloc_fragment((VALUE_DIM, TILE_H), T.float32)
            totals = T.alloc_fragment((tile, TILE_H), T.float32)
            peak = T.alloc_fragment((TILE_H,), T.float32)
            of_tile = T.alloc_fragment((TILE_H,), T.float32)

            head = x * TILE_H
            T.copy(q[sequence, head : head + TILE_H, :VALUE_DIM], q_value)
            T.copy(q[sequence, head : head + TILE_H, VALUE_DIM:], q_rope)
            T.fill(peak, -T.infinity(T.float32))
            T.clear(totals)
            T.clear(sums)
            for step in T.Pipelined(T.min(span, T.ceildiv(LENGTH, tile) - split * span), num_stages=stages):
                first = (split * span + step) * tile
                T.copy(cache[sequence, first : first + tile, :VALUE_DIM], values)
                T.copy(cache[sequence, first : first + tile, VALUE_DIM:], rope)
                T.gemm(values, q_value, scores, transpose_B=True, clear_accum=True)
                with T.attr(0, "one_statement", 1):  # TileLang frees rope's stage after it, and so after the fence
                    T.gemm(rope, q_rope, scores, transpose_B=True)
                    if fence:
                        T.fence_proxy_async()  # or the next copy could overtake the loads of rope
                for t, h in T.Parallel(tile, TILE_H):
                    scores[t, h] = T.if_then_else(first + t < LENGTH, scores[t, h] * SCALE, -T.infinity(T.float32))
                T.reduce_max(scores, of_tile, dim=0, batch=tile // 16)  # all of a thread's heads at once
                for h in T.Parallel(TILE_H):
                    higher = T.max(peak[h], of_tile[h])
                    of_tile[h] = T.exp2(peak[h] - higher)
                    peak[h] = higher
                for t, h in T.Parallel(tile, TILE_H):
                    scores[t, h] = T.exp2(scores[t, h] - peak[h])
                    totals[t, h] = totals[t, h] * of_tile[h] + scores[t, h]
                T.copy(scores, weights)  # every warp needs all of them
                T.copy(of_tile, fade)
                for d, h in T.Parallel(VALUE_DIM, TILE_H):
                    sums[d, h] *= fade[h]
                T.gemm(values, weights, sums, transpose_A=True, policy=T.GemmWarpPolicy.FullRow)

            T.reduce_sum(totals, of_tile, dim=0)
            T.copy(of_tile, fade)
            for d, h in T.Parallel(VALUE_DIM, TILE_H):
                sums[d, h] *= 1 / fade[h]
            if SPLITS == 1:
                for d, h in T.Parallel(VALUE_DIM, TILE_H):
                    result[h, d] = sums[d, h]
                T.copy(result, out[sequence, head : head + TILE_H, :])
            else:
                for d, h in T.Parallel(VALUE_DIM, TILE_H):
                    parts[sequence, split, head + h, d] = sums[d, h]
                for h in T.Parallel(TILE_H):
                    log_totals[sequence, split, head + h] = peak[h] + T.log2(of_tile[h])

    return decode


@T.prim_func
def combine(
    parts: T.Tensor[[BATCH, SPLITS, HEADS, VALUE_DIM], T.float32],
    log_totals: T.Tensor[[BATCH, SPLITS, HEADS], T.float32],
    out: T.Tensor[[BATCH, HEADS, VALUE_DIM], BF16],
) -> None:
    """Averages the splits' results, each weighted by the total of its weights."""
    with T.Kernel(HEADS, BATCH, threads=128) as (head, sequence):
        sums = T.alloc_fragment((VALUE_DIM,), T.float32)
        peak, total = T.alloc_var(T.float32, init=-T.infinity(T.float32)), T.alloc_var(T.float32, init=0)
        for split in T.serial(SPLITS):
            peak = T.max(peak, log_totals[sequence, split, head])
        T.clear(sums)
        for split in T.serial(SPLITS):
            weight = T.exp2(log_totals[sequence, split, head] - peak)
            total += weight
            for d in T.Parallel(VALUE_DIM):
                sums[d] += weight * parts[sequence, split, head, d]
        for d in T.Parallel(VALUE_DIM):
            out[sequence, head, d] = sums[d] / total
