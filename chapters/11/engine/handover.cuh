// How one part of a step hands its result to the next. Either way, read(values, count, at) fills the first `count`
// values from at(0), at(1), ..., with all those loads in flight together.
#pragma once
#include "warp.cuh"

// The threads of a block that compute. It may have others, which fetch for them.
constexpr int WARPS = 16, THREADS = 32 * WARPS;

__device__ inline void sync_workers() { named_barrier_sync(1, THREADS); }

// The parts are kernels, and the writer has ended before the reader reads.
struct BetweenLaunches {
    __device__ static void write(float* to, float value) { *to = value; }

    template <int N>
    __device__ static void read(float4 (&values)[N], int count, auto at) {
#pragma unroll
        for (int i = 0; i < N; i++) values[i] = i < count ? *reinterpret_cast<const float4*>(at(i)) : float4{};
    }
};

// The parts are in one kernel. Each place is written once in a step, and holds UNWRITTEN until then. A reader asks
// again until it gets something else, so a value is its own flag and needs no fence.
struct ByMail {
    static constexpr unsigned UNWRITTEN = 0xffffffff;  // a NaN that no arithmetic gives: the GPU's own is 0x7fffffff

    __device__ static void write(float* to, float value) {
        asm volatile("st.relaxed.gpu.global.f32 [%0], %1;" ::"l"(__cvta_generic_to_global(to)), "f"(value) : "memory");
    }

    template <int N>
    __device__ static void read(float4 (&values)[N], int count, auto at) {
#pragma unroll
        for (int i = 0; i < N; i++) values[i] = i < count ? look(at(i)) : float4{};
        while (true) {
            unsigned missing = 0;
#pragma unroll
            for (int i = 0; i < N; i++) missing |= is_incomplete(values[i]) << i;
            if (!missing) return;
#pragma unroll
            for (int i = 0; i < N; i++) {
                if (missing >> i & 1) values[i] = look(at(i));
            }
        }
    }

    // Unlike a plain load, a relaxed one does not answer from the SM's own L1.
    __device__ static float4 look(const float* at) {
        float4 v;
        asm volatile("ld.relaxed.gpu.global.v4.f32 {%0, %1, %2, %3}, [%4];"
                     : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
                     : "l"(__cvta_generic_to_global(at))
                     : "memory");
        return v;
    }

    __device__ static bool is_incomplete(float4 v) {
        return max(max(__float_as_uint(v.x), __float_as_uint(v.y)), max(__float_as_uint(v.z), __float_as_uint(v.w))) ==
               UNWRITTEN;
    }
};
