// Attention as a launch of its own, with a block for each split of each head.
#include "attention.cuh"
#include "overlap.cuh"

template <int LANES>
__global__ void __launch_bounds__(THREADS, 2) attend(Heads n, const float* qkv, const int* position, Splits* heads) {
    __shared__ AttentionRoom room;
    let_next_kernel_start();
    Split<LANES, BetweenLaunches> split = {n, *position};  // Only the last kernel of a step changes the position.
    split.start(blockIdx.x);
    if (threadIdx.x == 0) prefetch(n.turns + split.past * (n.dim / 2), n.dim / 2 * sizeof(float2));
    wait_for_last_kernel();
    split.finish(qkv, heads, room);
}
