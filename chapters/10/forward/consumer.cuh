// A consumer's way through the ring. Each of its warps has a Reader.
#pragma once
#include "async_proxy.cuh"
#include "stages.cuh"
#include "wgmma.cuh"

constexpr int SLAB = 64;  // the rows of one wgmma

// IN_FLIGHT is how many steps a consumer leaves running when it goes on to the next: 0 or 1.
template <typename Ring, int IN_FLIGHT>
class Reader {
   public:
    __device__ explicit Reader(Ring& ring) : ring(ring) {}

    // Multiplies some slabs of the next job's rows, from first_slab on, by all its columns, and returns the job.
    // between(step) is called while the tensor cores work, and must leave the sums alone.
    // Major::MN operands come in boxes of STEP × 64.
    template <Major WEIGHTS = Major::K, Major ROWS = Major::K, int SLABS>
    __device__ Job multiply(float (&sums)[SLABS][Ring::COLS / 2], int first_slab, int steps, auto between) {
        Job job;
#pragma unroll 1
        for (int step = 0; step < steps; step++, at.advance()) {
            auto& stage = ring.stages[at.stage];
            uint64_t a = descriptor<ROWS>(stage.a[first_slab * SLAB]), b = descriptor<WEIGHTS>(stage.b);
            ring.full[at.stage].wait(at.lap);  // The tiles have landed.
            wgmma_fence();
#pragma unroll
            for (int i = 0; i < STEP / 16; i++) {
#pragma unroll
                for (int slab = 0; slab < SLABS; slab++) {
                    wgmma_product<bf16, WEIGHTS, ROWS>(sums[slab],
                                                       wgmma_advance(a, slab * SLAB * 128 + offset(ROWS, i)),
                                                       wgmma_advance(b, offset(WEIGHTS, i)), step > 0 || i > 0);
                }
            }
            wgmma_commit();
            if (step == steps - 1) job = ring.jobs[at.stage];
            if (IN_FLIGHT == 0) between(step);
            wgmma_wait<IN_FLIGHT>();
            if (step >= IN_FLIGHT) free_oldest();
            if (IN_FLIGHT == 1) between(step);
        }
        wgmma_wait<0>(sums);
        if (IN_FLIGHT) free_oldest();
        return job;
    }

    // Calls use(stage) on the next stage, which holds something other than a product's operands.
    __device__ void read(auto use) {
        ring.full[at.stage].wait(at.lap);  // Its contents have landed.
        use(ring.stages[at.stage]);
        fence_proxy_async();  // The loads may still be on their way, and the copy engine would not wait for them.
        __syncwarp();         // All lanes have read before one says so.
        free_oldest();
        at.advance();
    }

    // Passes over the stages of a job that another consumer has.
    __device__ void skip(int steps) {
        at.lap ^= (at.stage + steps) / Ring::STAGES % 2;
        oldest = at.stage = (at.stage + steps) % Ring::STAGES;
    }

   private:
    template <Major MAJOR>
    __device__ static uint64_t descriptor(const void* operand) {
        return MAJOR == Major::K ? wgmma_descriptor(operand) : wgmma_descriptor_mn(operand, STEP * 128);
    }

    // The bytes from an operand's start to its part in a step's ith product.
    __device__ static constexpr int offset(Major major, int i) { return i * (major == Major::K ? 32 : 2048); }

    // Tells every block of the cluster that this warp has read the oldest stage that it held.
    __device__ void free_oldest() {
        if (int lane = threadIdx.x % 32; lane < Ring::CLUSTER) ring.empty[oldest].arrive_in_block(lane);
        if (++oldest == Ring::STAGES) oldest = 0;
    }

    Ring& ring;
    RingPosition<Ring::STAGES> at;
    int oldest = 0;
};
