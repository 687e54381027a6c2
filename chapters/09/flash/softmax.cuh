// The online softmax of 16 queries, on a warp's registers as mma.sync and wgmma both leave them. Four neighbouring lanes
// share two rows. A lane's sums[i] is in the row i / 2 % 2 of its two, and in the column i / 4 * 8 + lane % 4 * 2 + i % 2.
#pragma once
#include <float.h>

#include "lanes.cuh"
#include "pack.cuh"

// 2^x in one instruction. It is 0 for -∞.
__device__ inline float fast_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// What the sums so far must be multiplied by, for each of a lane's rows. All lanes agree whether it is needed.
struct Rescale {
    bool needed;
    float factor[2];

    template <int COUNT>
    __device__ void apply(float (&output)[COUNT]) const {
        if (!needed) return;
#pragma unroll
        for (int i = 0; i < COUNT; i++) output[i] *= factor[i / 2 % 2];
    }
};

template <int HEAD_DIM>
struct OnlineSoftmax {
    // e^(x/√HEAD_DIM) = 2^(x·SCALE), so one fused multiply-add both scales a score and subtracts the peak.
    static_assert(HEAD_DIM == 64 || HEAD_DIM == 128 || HEAD_DIM == 192);
    static constexpr double ROOT = HEAD_DIM == 64 ? 8 : HEAD_DIM == 128 ? 11.313708498984761 : 13.856406460551018;
    static constexpr float SCALE = 1.4426950408889634 / ROOT;

    // The peak only has to keep exp2 in range. So it stays where it is until a weight would pass 2^HEADROOM.
    static constexpr float HEADROOM = 8;

    float peak[2] = {-FLT_MAX, -FLT_MAX};  // times SCALE; finite, so that a hidden score gives -∞ and not NaN
    float total[2] = {};                   // of this lane's columns only

    // Turns the next scores into weights.
    template <int COUNT>
    __device__ Rescale weigh(float (&scores)[COUNT]) {
        Rescale rescale = follow(scores);
        exponentiate(scores);
        return rescale;
    }

    // The first half of that: raises the peaks if these scores need it.
    template <int COUNT>
    __device__ Rescale follow(const float (&scores)[COUNT]) {
        float top[2] = {scores[0], scores[2]};
#pragma unroll
        for (int i = 1; i < COUNT; i++) top[i / 2 % 2] = fmaxf(top[i / 2 % 2], scores[i]);
        bool outgrown = top[0] * SCALE - peak[0] > HEADROOM || top[1] * SCALE - peak[1] > HEADROOM;
        Rescale rescale = {bool(__any_sync(0xffffffff, outgrown))};
        if (!rescale.needed) return rescale;
#pragma unroll
        for (int row = 0; row < 2; row++) {
            float new_peak = fmaxf(peak[row], max_across<4>(top[row]) * SCALE);
            rescale.factor[row] = fast_exp2(peak[row] - new_peak);
            total[row] *= rescale.factor[row];
            peak[row] = new_peak;
        }
        return rescale;
    }

    // The second half.
    template <int COUNT>
    __device__ void exponentiate(float (&scores)[COUNT]) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            scores[i] = fast_exp2(fmaf(scores[i], SCALE, -peak[i / 2 % 2]));
            total[i / 2 % 2] += scores[i];
        }
    }

    // The same as weigh, but it bets that the peaks can stay, and so need not look for the highest score. The weights
    // come out rounded and packed, and the scores are kept in case the bet is lost. FIRST scores have no peak to bet on.
    template <bool FIRST, int COUNT>
    __device__ void weigh_on_trust(const float (&scores)[COUNT], uint32_t (&weights)[COUNT / 8][4], auto& output) {
        constexpr float LIMIT = COUNT << int(HEADROOM);  // the sum passes this only if a weight passes 2^HEADROOM
        float2 added;
        if (!FIRST) added = exponentiate(scores, weights);
        if (FIRST || __builtin_expect(__any_sync(0xffffffff, added.x + added.y > LIMIT), false)) {
            Rescale rescale = follow(scores);
            if (!FIRST) rescale.apply(output);
            added = exponentiate(scores, weights);
        }
        total[0] += added.x;
        total[1] += added.y;
    }

    // Makes packed weights under the peaks as they are, and returns what they would add to the totals.
    template <int COUNT>
    __device__ float2 exponentiate(const float (&scores)[COUNT], uint32_t (&weights)[COUNT / 8][4]) const {
        float added[2] = {-0.0f, -0.0f};  // unlike +0, this changes no number, so the compiler drops the first addition
#pragma unroll
        for (int i = 0; i < COUNT; i += 2) {
            int row = i / 2 % 2;
            float left = fast_exp2(fmaf(scores[i], SCALE, -peak[row]));
            float right = fast_exp2(fmaf(scores[i + 1], SCALE, -peak[row]));
            added[row] = added[row] + left + right;
            weights[i / 8][i / 2 % 4] = pack_bf16(left, right);
        }
        return {added[0], added[1]};
    }

    // What a row of the output is multiplied by at the end. A row that saw no key stays zero.
    __device__ float share(int row) const {
        float whole = sum_across<4>(total[row]);
        return whole > 0 ? __fdividef(1, whole) : 0;
    }
};

// Rounds the weights of 16 keys to BF16. In pairs, a product's sums are laid out just as the next one's left operand is.
__device__ inline void pack_weights(uint32_t (&fragment)[4], const float* weights) {
#pragma unroll
    for (int i = 0; i < 4; i++) fragment[i] = pack_bf16(weights[2 * i], weights[2 * i + 1]);
}
