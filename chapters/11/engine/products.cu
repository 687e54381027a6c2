// The products of one step of decoding. Whatever lies between two of them is fused into the start of one or the end of
// the other, so that a dense layer is these four launches and attention's one. x is the token's hidden state.
#include <float.h>
#include <math.h>

#include "dense.cuh"
#include "gemv.cuh"

using Normed = Normalised<BetweenLaunches>;

// Only one thread adds to each x[i]. An atomic is used because, unlike +=, it does not wait for the old value.
struct AddTo {
    float* x;
    __device__ void operator()(int i, const float* sums) const { atomicAdd(&x[i], sums[0]); }
};

// out = W · norm(x): Q, K and V together, the router's scores, or the logits.
__global__ void __launch_bounds__(THREADS, 2)
    project(Dense<1> w, int ahead, const float* x, const bf16* gains, float epsilon, float* out) {
    gemv(w, Normed(x, gains, w.columns, epsilon), ahead, [&](int i, const float* sums) { out[i] = sums[0]; });
}

// x += W · attention
__global__ void __launch_bounds__(THREADS, 2)
    attention_out(Dense<1> w, int ahead, const Splits* heads, unsigned dim, float* x) {
    gemv(w, Merged<BetweenLaunches>{heads, dim, unsigned(w.columns)}, ahead, AddTo{x});
}

// inner = silu(G · norm(x)) · (U · norm(x))
__global__ void __launch_bounds__(THREADS, 2)
    gate_up(Dense<2> w, int ahead, const float* x, const bf16* gains, float epsilon, float* inner) {
    gemv(w, Normed(x, gains, w.columns, epsilon), ahead,
         [&](int i, const float* sums) { inner[i] = swiglu(sums[0], sums[1]); });
}

// x += W · inner
__global__ void __launch_bounds__(THREADS, 2) down(Dense<1> w, int ahead, const float* inner, float* x) {
    gemv(w, Plain<BetweenLaunches>{inner, w.columns}, ahead, AddTo{x});
}

// For one token, a mixture of experts is a dense layer made of the chosen experts side by side, each `width` wide.
// Which weights those are depends on the router, so these two kernels wait before they load any.
struct Route {
    int expert;
    float share;
};

struct ChosenRows {
    static constexpr int ROWS = 2;
    const bf16* weights;  // [expert][2][width][columns]
    int outputs, columns;
    const Route* routes;
    int width;

    __device__ const bf16* at(int output, int row, int column, int further) const {
        int expert = routes[min(output, outputs - 1) / width].expert;
        return weights + size_t((2 * expert + row) * width + output % width) * columns + column + further;
    }
};

struct ChosenColumns {
    static constexpr int ROWS = 1;
    const bf16* weights;  // [expert][outputs][width]
    int outputs, columns;
    const Route* routes;
    int width;

    __device__ const bf16* at(int output, int, int column, int further) const {
        unsigned joined = min(column + further, columns - 1);
        return weights + size_t(routes[joined / width].expert * outputs + output) * width + joined % width;
    }
};

__global__ void __launch_bounds__(THREADS, 2)
    experts_gate_up(Dense<2> w, const Route* routes, int width, const float* x, const bf16* gains, float epsilon,
                    float* inner) {
    wait_for_last_kernel();
    gemv(ChosenRows{w.weights, w.outputs, w.columns, routes, width}, Normed(x, gains, w.columns, epsilon), 0,
         [&](int i, const float* sums) { inner[i] = routes[i / width].share * swiglu(sums[0], sums[1]); });
}

__global__ void __launch_bounds__(THREADS, 2)
    experts_down(Dense<1> w, const Route* routes, int width, const float* inner, float* x) {
    wait_for_last_kernel();
    gemv(ChosenColumns{w.weights, w.outputs, w.columns, routes, width}, Plain<BetweenLaunches>{inner, w.columns}, 0,
         AddTo{x});
}

// A thread for each expert counts those that score higher. That is its place among the routes, if it has one.
__global__ void __launch_bounds__(THREADS)
    route(const float* scores, int experts, int active, int renormalise, Route* routes) {
    __shared__ float all[THREADS], counted[THREADS];
    let_next_kernel_start();
    wait_for_last_kernel();
    int me = threadIdx.x, place = 0;
    float mine = all[me] = me < experts ? fmaxf(scores[me], -FLT_MAX) : -INFINITY;  // even a NaN gets a place
    __syncthreads();  // All scores are there before anybody compares them.
    float peak = mine, total = 0;
    for (int other = 0; other < experts; other++) {
        place += all[other] > mine || (all[other] == mine && other < me);
        peak = fmaxf(peak, all[other]);
    }
    counted[me] = place < active || !renormalise ? __expf(mine - peak) : 0;
    __syncthreads();  // And so are the softmax's terms.
    if (place >= active) return;
    for (int other = 0; other < experts; other++) total += counted[other];
    routes[place] = {me, counted[me] / total};
}
