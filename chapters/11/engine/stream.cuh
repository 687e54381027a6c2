// All of a block's weights, matrix after matrix, as one stream through a ring in shared memory. Its producer never
// waits for a result, so memory stays busy while the workers wait for one another's.
#pragma once
#include "async_proxy.cuh"
#include "dense.cuh"
#include "tma.cuh"
#include "vectors.cuh"

// The stream comes in tiles of 16 KB. The workers' warpgroups take them in turn.
constexpr int TILE_ROWS = 4, TILE_COLUMNS = 2048, GROUP_WARPS = 4, GROUP = 32 * GROUP_WARPS, GROUPS = THREADS / GROUP;
using Tile = Chunk[TILE_ROWS][TILE_COLUMNS / CHUNK];

// A block's share of a matrix: some neighbouring outputs. Its rows are numbered from 0, an output's side by side.
template <int ROWS>
struct Share {
    Dense<ROWS> m;
    int first, outputs;

    __device__ Share(Dense<ROWS> m)
        : m(m), first(m.outputs * blockIdx.x / gridDim.x), outputs(m.outputs * (blockIdx.x + 1) / gridDim.x - first) {}

    __device__ int rows() const { return outputs * ROWS; }
    __device__ int tiles_across() const { return cdiv(m.columns, TILE_COLUMNS); }
    __device__ int tiles() const { return cdiv(rows(), TILE_ROWS) * tiles_across(); }
};

// Tile t of the stream lies in stage t % STAGES.
template <int STAGES>
struct Ring {
    static_assert(STAGES % GROUPS == 0, "a stage has one warpgroup, which sees each of its phases");
    Tile* stages;
    Mbarrier *landed, *taken;

    __device__ static int lap(unsigned tile) { return tile / STAGES % 2; }

    // Unlike try_wait, it answers at once.
    __device__ static bool is_complete(Mbarrier* barriers, unsigned tile) {
        uint32_t complete;
        asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                     : "=r"(complete)
                     : "r"(shared_address(&barriers[tile % STAGES])), "r"(lap(tile))
                     : "memory");
        return complete;
    }
};

// The tiles that may be on their way at once: `idle` while landed ones lie waiting, and `busy` while the workers keep up.
// An SM's other loads queue behind them, and a block that is ahead takes bandwidth from those that it will wait for.
struct Pace {
    unsigned idle, busy;  // 1 ≤ idle ≤ busy ≤ STAGES
};

template <int STAGES>
struct Producer {
    Ring<STAGES> ring;
    Pace pace;
    unsigned tile = 0;

    template <int ROWS>
    __device__ void fetch(Share<ROWS> share) {
#pragma unroll 1
        for (int row = 0; row < share.rows(); row += TILE_ROWS) {
#pragma unroll 1
            for (int column = 0; column < share.m.columns; column += TILE_COLUMNS, tile++) {
                int rows = min(TILE_ROWS, share.rows() - row), stage = tile % STAGES;
                int bytes = min(TILE_COLUMNS, share.m.columns - column) * sizeof(bf16);
                while (tile >= pace.busy && !ring.is_complete(ring.landed, tile - pace.idle) &&
                       !ring.is_complete(ring.taken, tile - pace.busy)) {
                }
                ring.taken[stage].wait(ring.lap(tile) ^ 1);
                ring.landed[stage].arrive_and_expect(rows * bytes);
#pragma unroll
                for (int i = 0; i < TILE_ROWS; i++) {
                    const bf16* from = share.m.at(share.first + row / ROWS + i / ROWS, i % ROWS, column, 0);
                    if (i < rows) copy(ring.stages[stage][i], from, bytes, ring.landed[stage]);
                }
            }
        }
    }

    // A weight is read once, so the L2 may give it up before the mail and the cached keys.
    __device__ static void copy(void* to, const void* from, int bytes, Mbarrier& landed) {
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes%4 [%0], [%1], %2, [%3]%5;"
                     :
                     : "r"(shared_address(to)), "l"(__cvta_generic_to_global(from)), "r"(bytes),
                       "r"(shared_address(&landed)), "C"(EvictFirst::MODIFIER), "C"(EvictFirst::OPERAND)
                     : "memory");
    }
};

// A thread has the same two chunks of each of a tile's rows, so it reads the vector once for all four.
struct Slice {
    static constexpr int STEPS = TILE_COLUMNS / CHUNK / GROUP;
    Chunk chunks[TILE_ROWS][STEPS];
    int first_chunk, steps;

    // Returns the warp's part of row lane / 8.
    __device__ float multiply(const float4* x) const {
        float sums[TILE_ROWS] = {};
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            if (step >= steps) break;
            Eight v = values_of(x, first_chunk, step * GROUP);
#pragma unroll
            for (int row = 0; row < TILE_ROWS; row++) sums[row] = chunks[row][step].dot(v.values, sums[row]);
        }
        // Twice, a lane keeps half of its rows and gives away the others: 6 shuffles in all, where four sums take 20.
#pragma unroll
        for (int kept = 2; kept > 0; kept /= 2) {
            bool upper = threadIdx.x & 8 * kept;
#pragma unroll
            for (int i = 0; i < kept; i++) {
                sums[i] = (upper ? sums[i + kept] : sums[i]) +
                          __shfl_xor_sync(0xffffffff, upper ? sums[i] : sums[i + kept], 8 * kept);
            }
        }
        return sum_across<8>(sums[0]);
    }
};

// What the warps of a group found for each row of a tile.
struct alignas(16) Parts {
    float of[TILE_ROWS][GROUP_WARPS];
};

template <int STAGES>
struct Workers {
    Ring<STAGES> ring;
    float4* x;
    Parts* parts;       // of each tile of a share
    unsigned done = 0;  // the stream's tiles before this product

    // Calls finish(output, sums) for each output of the share, in thread output - share.first if there is one.
    // meanwhile() is called before the wait for the vector.
    template <int ROWS>
    __device__ void product(Share<ROWS> share, auto vector, auto meanwhile, auto finish) {
        int tile = (threadIdx.x / GROUP - done) % GROUPS;
        Slice slice = take(share, tile);  // which frees a stage during that wait
        meanwhile();
        float factor = vector.store_in(x);
#pragma unroll 1
        while (tile < share.tiles()) {
            float part = slice.multiply(x);
            if (threadIdx.x % 8 == 0) parts[tile].of[threadIdx.x % 32 / 8][threadIdx.x % GROUP / 32] = part;
            slice = take(share, tile += GROUPS);
        }
        done += share.tiles();
        sync_workers();  // All parts are there, and nobody needs the vector any more.
#pragma unroll 1
        for (int i = threadIdx.x; i < share.outputs; i += THREADS) {
            float sums[ROWS];
#pragma unroll
            for (int row = 0; row < ROWS; row++) sums[row] = total(i * ROWS + row, share.tiles_across()) * factor;
            finish(share.first + i, sums);
        }
    }

    template <int ROWS>
    __device__ Slice take(Share<ROWS> share, unsigned tile) const {
        Slice slice = {};
        if (tile >= share.tiles()) return slice;
        unsigned stage = (done + tile) % STAGES, across = share.tiles_across(), mine = threadIdx.x % GROUP;
        int rows = share.rows() - tile / across * TILE_ROWS;
        slice.first_chunk = tile % across * (TILE_COLUMNS / CHUNK) + mine;
        slice.steps = cdiv(share.m.columns / CHUNK - slice.first_chunk, GROUP);
        ring.landed[stage].wait(ring.lap(done + tile));
#pragma unroll
        for (int row = 0; row < TILE_ROWS; row++) {
#pragma unroll
            for (int step = 0; step < Slice::STEPS; step++) {
                if (row < rows && step < slice.steps)
                    slice.chunks[row][step] = ring.stages[stage][row][step * GROUP + mine];
            }
        }
        fence_proxy_async();  // Nothing has used those loads yet, so without it the next copy could overtake them.
        __syncwarp();
        if (threadIdx.x % 32 == 0) ring.taken[stage].arrive();
        return slice;
    }

    __device__ float total(unsigned row, int across) const {
        float sum = 0;
#pragma unroll 1
        for (int i = 0; i < across; i++) {
            float4 four = reinterpret_cast<float4&>(parts[row / TILE_ROWS * across + i].of[row % TILE_ROWS]);
            sum += (four.x + four.y) + (four.z + four.w);
        }
        return sum;
    }
};
