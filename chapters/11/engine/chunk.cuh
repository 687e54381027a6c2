// Decoding reads weights and cached keys once, eight BF16 values at a time, and computes in FP32.
#pragma once
#include <cuda_bf16.h>
#include <stdint.h>

using bf16 = __nv_bfloat16;

constexpr int CHUNK = 8;

// The values that a chunk is multiplied by.
struct alignas(16) Eight {
    float values[CHUNK];
};

struct alignas(16) Chunk {
    uint32_t pairs[CHUNK / 2];

    // Gives zeros unless `inside`. The bytes pass the L1 by, since this SM will not want them again.
    __device__ void load(const bf16* from, bool inside) {
        *this = {};
        if (!inside) return;
        asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                     : "l"(__cvta_generic_to_global(from)));
    }

    // A BF16 is the upper half of a float.
    __device__ float operator[](int i) const {
        return __uint_as_float(i % 2 ? pairs[i / 2] & 0xffff0000 : pairs[i / 2] << 16);
    }

    __device__ float dot(const float (&x)[CHUNK], float sum = 0) const {
#pragma unroll
        for (int i = 0; i < CHUNK; i++) sum += (*this)[i] * x[i];
        return sum;
    }
};

__device__ inline float swiglu(float gate, float up) { return __fdividef(gate, 1 + __expf(-gate)) * up; }
