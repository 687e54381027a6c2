// Attention of one new token over the KV cache, to which it also adds that token. A block takes one split of one head.
// LANES neighbouring lanes share a key, eight values each, and each warp keeps an online softmax of its own.
#pragma once
#include <float.h>
#include <math.h>

#include "handover.cuh"
#include "rope.cuh"

// The keys that a thread has in flight. Four would spill on most other cards.
constexpr int KEYS = __CUDA_ARCH__ == 900 ? 4 : 3;

// A warp's lanes agree on the peak. The sums are over a lane's own keys until they are joined.
struct Softmax {
    float peak = -FLT_MAX, total = 0;
    Eight output = {};

    __device__ void raise_to(float new_peak) {
        float rescale = __expf(peak - new_peak);
        peak = new_peak;
        total *= rescale;
        for (float& sum : output.values) sum *= rescale;
    }

    __device__ void add(float score, const auto& values) {
        float weight = __expf(score - peak);
        total += weight;
#pragma unroll
        for (int i = 0; i < CHUNK; i++) output.values[i] += weight * values[i];
    }

    template <int LANES>
    __device__ void join() {
        for (int step = LANES; step < 32; step *= 2) {
            total += __shfl_xor_sync(0xffffffff, total, step);
            for (float& sum : output.values) sum += __shfl_xor_sync(0xffffffff, sum, step);
        }
    }
};

// What a split needs of shared memory: the new token's heads, and then each warp's softmax.
struct alignas(16) AttentionRoom {
    float query[WIDEST_HEAD], key[WIDEST_HEAD], value[WIDEST_HEAD];
    float peaks[WARPS], totals[WARPS], outputs[WARPS][WIDEST_HEAD];
};

template <int LANES, typename Handover>
struct Split {
    static constexpr int ROUND = SPLITS * THREADS / LANES;  // the keys that a head's blocks take at once
    const Heads& n;
    int past;  // the keys that the cache has
    int head, split, key_head, key;
    Chunk keys[KEYS], values[KEYS];

    __device__ static int column() { return threadIdx.x % LANES * CHUNK; }
    __device__ bool inside() const { return column() < n.dim; }
    __device__ bool exists() const { return head < n.queries; }

    // The cached keys are from earlier steps, so they can be on their way before the token's heads are known.
    __device__ void start(unsigned index) {
        head = index / SPLITS, split = index % SPLITS, key_head = head / (n.queries / n.keys);
        key = (split * THREADS + threadIdx.x) / LANES;
        load();
    }

    __device__ void load() {
        size_t at = n.cached(key_head, key) + column();
        int left = exists() && inside() ? past - key : 0;
#pragma unroll
        for (int i = 0; i < KEYS; i++) {
            keys[i].load(n.key_cache + at + i * ROUND * n.dim, i * ROUND < left);
            values[i].load(n.value_cache + at + i * ROUND * n.dim, i * ROUND < left);
        }
    }

    __device__ void finish(const float* qkv, Splits* heads, AttentionRoom& room) {
        receive_token(qkv, room);
        sync_workers();  // The token is whole before anybody reads it.
        if (split == 0 && head == key_head * (n.queries / n.keys) && threadIdx.x < n.dim) {
            n.key_cache[n.cached(key_head, past) + threadIdx.x] = room.key[threadIdx.x];
            n.value_cache[n.cached(key_head, past) + threadIdx.x] = room.value[threadIdx.x];
        }
        Softmax softmax = attend(room);
        int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        if (lane == 0) room.peaks[warp] = softmax.peak, room.totals[warp] = softmax.total;
        if (lane < LANES) reinterpret_cast<Eight&>(room.outputs[warp][column()]) = softmax.output;
        sync_workers();  // Every warp's part is there before they are joined.
        if (threadIdx.x < n.dim) join_warps(room, heads[head]);
    }

    // Three warps take one head each.
    __device__ void receive_token(const float* qkv, AttentionRoom& room) const {
        int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        if (warp > 2) return;
        float* to = warp == 0 ? room.query : warp == 1 ? room.key : room.value;
        const float* from = qkv + (warp == 0 ? head : n.queries + (warp - 1) * n.keys + key_head) * n.dim;
        float4 one[1];
        Handover::read(one, 4 * lane < n.dim, [&](int) { return from + 4 * lane; });
        reinterpret_cast<float4*>(to)[lane] = one[0];
        __syncwarp();  // A lane turns values that others have received.
        if (warp == 2) return;
        float scale = warp == 0 ? rsqrtf(n.dim) : 1;
        n.rotate(to, warp == 0 ? n.query_gains : n.key_gains, past,
                 [&](int i, float turned) { to[i] = turned * scale; });
    }

    __device__ Softmax attend(const AttentionRoom& room) {
        Eight query = reinterpret_cast<const Eight&>(room.query[column()]);  // zeros beyond the head
        Softmax softmax;
        while (__any_sync(0xffffffff, key < past)) {
            float scores[KEYS], peak = softmax.peak;
#pragma unroll
            for (int i = 0; i < KEYS; i++) {
                float score = sum_across<LANES>(keys[i].dot(query.values));
                scores[i] = key + i * ROUND < past ? score : -INFINITY;
                peak = fmaxf(peak, scores[i]);
            }
            for (int step = LANES; step < 32; step *= 2) peak = fmaxf(peak, __shfl_xor_sync(0xffffffff, peak, step));
            softmax.raise_to(peak);
#pragma unroll
            for (int i = 0; i < KEYS; i++) softmax.add(scores[i], values[i]);
            key += KEYS * ROUND;
            if (__any_sync(0xffffffff, key < past)) load();
        }
        if (split == 0 && threadIdx.x < 32) {  // The token also sees itself.
            float score = 0;
            for (int i = 0; i < CHUNK; i++) score += query.values[i] * room.key[column() + i];
            score = sum_across<LANES>(score);
            softmax.raise_to(fmaxf(softmax.peak, score));
            if (threadIdx.x < LANES) softmax.add(score, &room.value[column()]);
        }
        softmax.join<LANES>();
        return softmax;
    }

    __device__ void join_warps(const AttentionRoom& room, Splits& to) const {
        float peak = room.peaks[0], total = 0, output = 0;
        for (float other : room.peaks) peak = fmaxf(peak, other);
        for (int w = 0; w < WARPS; w++) {
            float weight = __expf(room.peaks[w] - peak);
            total += weight * room.totals[w];
            output += weight * room.outputs[w][threadIdx.x];
        }
        Handover::write(&to.output[split][threadIdx.x],
                        total > 0 ? __fdividef(output, total) : 0);  // it may have no key
        if (threadIdx.x == 0) Handover::write(&to.level[split], peak + __logf(total));
    }
};
