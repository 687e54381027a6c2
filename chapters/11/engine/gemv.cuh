// A matrix times a vector, which is nearly all of decoding. Each weight is used once, so the only aim is to keep
// memory busy: a warp takes whole rows, and each of its lanes has eight loads of 16 bytes in flight.
#pragma once
#include "vectors.cuh"

// An SM holds two blocks. A grid fills both places, or leaves one to the next kernel.
constexpr int LOADS = 8;

// A Matrix has `outputs` and `columns`. An output needs ROWS rows, and at(output, row, column) finds a weight.
// A Batch is as much of one output's rows as a warp has in flight.
template <typename Matrix>
struct Batch {
    static constexpr int ROWS = Matrix::ROWS, STEPS = LOADS / ROWS, STEP = 32 * CHUNK, WIDTH = STEPS * STEP;

    struct Place {
        int output, column;

        __device__ Place next(const Matrix& m) const {
            if (column + WIDTH < m.columns) return {output, column + WIDTH};
            return {output + int(gridDim.x) * WARPS, 0};
        }
    };

    Chunk chunks[STEPS][ROWS];

    __device__ void load(const Matrix& m, Place place) {
        int column = place.column + threadIdx.x % 32 * CHUNK, left = place.output < m.outputs ? m.columns - column : 0;
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
#pragma unroll
            for (int row = 0; row < ROWS; row++) {
                chunks[step][row].load(m.at(place.output, row, column, step * STEP), step * STEP < left);
            }
        }
    }

    __device__ void multiply(float (&sums)[ROWS], const float4* vector, int first_column, int columns) const {
        int lane = threadIdx.x % 32, column = first_column + lane * CHUNK;
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            if (column + step * STEP >= columns) break;
            Eight x = values_of(vector + first_column / 4, lane, step * 32);
#pragma unroll
            for (int row = 0; row < ROWS; row++) sums[row] = chunks[step][row].dot(x.values, sums[row]);
        }
    }

    // Asks the L2 for the batches after that one, for which there are no registers.
    __device__ static void prefetch_after(const Matrix& m, Place place, int batches) {
        for (; batches > 0 && (place = place.next(m)).output < m.outputs; batches--) {
            for (int row = 0; row < ROWS; row++) {
                prefetch(m.at(place.output, row, place.column, 0), min(WIDTH, m.columns - place.column) * sizeof(bf16));
            }
        }
    }
};

// Lane 0 calls finish(output, sums) with each output's products. Shared memory holds m.columns floats.
template <typename Matrix>
__device__ void gemv(const Matrix& m, auto vector, int ahead, auto finish) {
    using Rows = Batch<Matrix>;
    bool leader = threadIdx.x % 32 == 0;
    typename Rows::Place place = {int(threadIdx.x / 32 * gridDim.x + blockIdx.x), 0};  // few rows still reach all SMs

    // The weights do not depend on the kernel before, so they are on their way before it ends.
    let_next_kernel_start();
    Rows batch;
    batch.load(m, place);
    // Even with nothing ahead, this branch matters: without one, the assembler moves those loads behind the wait.
    if (leader) Rows::prefetch_after(m, place, ahead);
    wait_for_last_kernel();

    float4* x = &dynamic_shared<float4>();
    float factor = vector.store_in(x);

    float sums[Matrix::ROWS] = {};
    while (place.output < m.outputs) {
        batch.multiply(sums, x, place.column, m.columns);
        int output = place.output;
        batch.load(m, place = place.next(m));
        if (place.output == output) continue;
        for (float& sum : sums) sum = sum_across<32>(sum) * factor;
        if (leader) finish(output, sums);
        for (float& sum : sums) sum = 0;
    }
}
