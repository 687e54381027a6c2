// What a product multiplies. Each block makes the whole vector for itself, which is quicker than making it once and
// handing it over. store_in(x) puts it into shared memory, ends with the workers' barrier, and returns a factor for all
// its values.
#pragma once
#include "chunk.cuh"
#include "handover.cuh"
#include "lanes.cuh"
#include "overlap.cuh"
#include "splits.cuh"

// Eight lanes read every second float4 together. Swapping the pairs of every other eight spreads them over all banks.
__device__ inline int swizzled(unsigned quad) { return quad ^ (quad / 8 % 2); }

// The eight values that go with a chunk of weights. `further` is a multiple of 8 chunks, and costs no instruction if it
// is known when compiling.
__device__ inline Eight values_of(const float4* x, int chunk, int further) {
    float4 low = x[swizzled(2 * chunk) + 2 * further], high = x[swizzled(2 * chunk + 1) + 2 * further];
    return {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
}

template <typename Handover>
struct Plain {
    const float* from;
    int columns;

    __device__ float store_in(float4* x) const {
        constexpr int READS = 4;  // that a thread has in flight
#pragma unroll 1
        for (int quad = threadIdx.x; quad < columns / 4; quad += READS * THREADS) {
            int count = cdiv(columns / 4 - quad, THREADS);
            float4 some[READS];
            Handover::read(some, count, [&](int i) { return from + 4 * quad + 4 * i * THREADS; });
#pragma unroll
            for (int i = 0; i < READS; i++) {
                if (i < count) x[swizzled(quad) + i * THREADS] = some[i];
            }
        }
        sync_workers();  // The vector is whole before anybody multiplies by it.
        return 1;
    }
};

// RMSNorm: x · gains / √(mean x² + ε). The divisor is the same for all columns, so it can wait for the sums.
template <typename Handover>
struct Normalised {
    const float* from;
    const bf16* gains;
    int columns;
    float epsilon;

    __device__ Normalised(const float* from, const bf16* gains, int columns, float epsilon)
        : from(from), gains(gains), columns(columns), epsilon(epsilon) {
        if (threadIdx.x == 0 && blockIdx.x == 0) prefetch(gains, columns * sizeof(bf16));
    }

    __device__ float store_in(float4* x) const {
        __shared__ float of_warp[WARPS];
        float squares = 0;
#pragma unroll 1
        for (int quad = threadIdx.x; quad < columns / 4; quad += THREADS) {
            uint2 four = *reinterpret_cast<const uint2*>(gains + 4 * quad);
            float4 one[1];
            Handover::read(one, 1, [&](int) { return from + 4 * quad; });
            float4 v = one[0];
            Chunk gain = {four.x, four.y};
            squares += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
            x[swizzled(quad)] = {v.x * gain[0], v.y * gain[1], v.z * gain[2], v.w * gain[3]};
        }
        squares = sum_across<32>(squares);
        if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = squares;
        sync_workers();  // The vector and its squares are whole before anybody reads them.
        return rsqrtf(sum_across<WARPS>(of_warp[threadIdx.x % WARPS]) / columns + epsilon);
    }
};

// Attention's output, from the parts that the splits of each head left.
template <typename Handover>
struct Merged {
    const Splits* heads;
    unsigned dim, columns;

    __device__ float4 merge(const Splits& head, int column) const {
        static_assert(SPLITS == 4, "the levels are one float4");
        float4 parts[SPLITS + 1], sum = {};
        Handover::read(parts, SPLITS + 1, [&](int s) { return s < SPLITS ? &head.output[s][column] : head.level; });
        float levels[] = {parts[SPLITS].x, parts[SPLITS].y, parts[SPLITS].z, parts[SPLITS].w}, peak = levels[0],
              total = 0;
        for (float other : levels) peak = fmaxf(peak, other);
#pragma unroll
        for (int s = 0; s < SPLITS; s++) {
            float4 part = parts[s];
            float weight = __expf(levels[s] - peak);
            sum = {sum.x + weight * part.x, sum.y + weight * part.y, sum.z + weight * part.z, sum.w + weight * part.w};
            total += weight;
        }
        float share = __fdividef(1, total);
        return {sum.x * share, sum.y * share, sum.z * share, sum.w * share};
    }

    __device__ float store_in(float4* x) const {
#pragma unroll 1
        for (unsigned column = 4 * threadIdx.x; column < columns; column += 4 * THREADS) {
            x[swizzled(column / 4)] = merge(heads[column / dim], column % dim);
        }
        sync_workers();  // The vector is whole before anybody multiplies by it.
        return 1;
    }
};
