// All the dense layers of a step in one kernel, with a block on each SM. Needs sm_90, and a cooperative launch, since
// every block waits for results of all the others.
#include "attention.cuh"
#include "stream.cuh"

constexpr int MOST_LAYERS = 56;  // that fit into a kernel's 4 KB of parameters

struct Layer {
    const bf16 *qkv, *out, *gate_up, *down;
    const bf16 *attention_gains, *mlp_gains, *query_gains, *key_gains;
};

struct Model {
    Heads first_heads;
    int layers, hidden, mlp;
    Layer layer[MOST_LAYERS];

    __device__ int qkv_width() const { return (first_heads.queries + 2 * first_heads.keys) * first_heads.dim; }
    __device__ Share<1> qkv(int l) const { return {{layer[l].qkv, qkv_width(), hidden}}; }
    __device__ Share<1> out(int l) const { return {{layer[l].out, hidden, first_heads.queries * first_heads.dim}}; }
    __device__ Share<2> gate_up(int l) const { return {{layer[l].gate_up, mlp, hidden}}; }
    __device__ Share<1> down(int l) const { return {{layer[l].down, hidden, mlp}}; }

    __device__ Heads heads(int l) const {
        Heads n = first_heads;
        n.query_gains = layer[l].query_gains, n.key_gains = layer[l].key_gains;
        n.key_cache += n.cached(l * n.keys, 0), n.value_cache += n.cached(l * n.keys, 0);
        return n;
    }
};

// A layer's places in the mail, one after the other. middle_x is x between the layer's two halves, and next_x the next layer's x.
struct Mail {
    const Model& m;
    float* x;

    __device__ float* qkv() const { return x + m.hidden; }
    __device__ Splits* splits() const { return reinterpret_cast<Splits*>(qkv() + m.qkv_width()); }
    __device__ float* middle_x() const { return reinterpret_cast<float*>(splits() + m.first_heads.queries); }
    __device__ float* inner() const { return middle_x() + m.hidden; }
    __device__ float* next_x() const { return inner() + m.mlp; }
};

// Begins a step: the first layer's x is the token's embedding, and all other mail is yet to come.
__global__ void open_mail(const bf16* embedding, const int* token, int hidden, float* mail, int places) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < places; i += gridDim.x * blockDim.x) {
        mail[i] = i < hidden ? float(embedding[size_t(*token) * hidden + i]) : __uint_as_float(ByMail::UNWRITTEN);
    }
}

template <int STAGES>
__device__ void produce(const Model& m, Producer<STAGES> producer) {
    for (int l = 0; l < m.layers; l++) {
        producer.fetch(m.qkv(l));
        producer.fetch(m.out(l));
        producer.fetch(m.gate_up(l));
        producer.fetch(m.down(l));
    }
}

template <int LANES, int STAGES>
__device__ void work(const Model& m, Workers<STAGES> workers, Mail mail, int position) {
    // `out` and `down` give a thread the same value of x to add to, so it keeps that one in a register.
    float residual = threadIdx.x < m.down(0).outputs ? mail.x[m.down(0).first + threadIdx.x] : 0;
    auto nothing = [] {};
    for (int l = 0; l < m.layers; l++, mail.x = mail.next_x()) {
        Heads n = m.heads(l);
        Split<LANES, ByMail> split = {n, position};
        workers.product(
            m.qkv(l), Normalised<ByMail>(mail.x, m.layer[l].attention_gains, m.hidden, n.epsilon),
            [&] { split.start(blockIdx.x); },
            [&](int i, const float* sums) { ByMail::write(mail.qkv() + i, sums[0]); });
        for (int index = blockIdx.x; split.exists(); split.start(index += gridDim.x)) {
            split.finish(mail.qkv(), mail.splits(), *reinterpret_cast<AttentionRoom*>(workers.x));
            sync_workers();  // The room is free again.
        }
        workers.product(m.out(l), Merged<ByMail>{mail.splits(), unsigned(n.dim), unsigned(n.queries * n.dim)}, nothing,
                        [&](int i, const float* sums) { ByMail::write(mail.middle_x() + i, residual += sums[0]); });
        workers.product(m.gate_up(l), Normalised<ByMail>(mail.middle_x(), m.layer[l].mlp_gains, m.hidden, n.epsilon),
                        nothing,
                        [&](int i, const float* sums) { ByMail::write(mail.inner() + i, swiglu(sums[0], sums[1])); });
        workers.product(m.down(l), Plain<ByMail>{mail.inner(), m.mlp}, nothing,
                        [&](int i, const float* sums) { ByMail::write(mail.next_x() + i, residual += sums[0]); });
    }
}

// Shared memory holds the ring, the parts of `most_tiles` tiles, and the widest vector or an AttentionRoom.
template <int LANES, int STAGES>
__global__ void __launch_bounds__(THREADS + 32, 1)
    layers(const __grid_constant__ Model m, Pace pace, int most_tiles, const int* position, float* mail) {
    __shared__ Mbarrier landed[STAGES], taken[STAGES];
    Ring<STAGES> ring = {&dynamic_shared<Tile>(), landed, taken};
    if (threadIdx.x < STAGES) {
        landed[threadIdx.x].init(1), taken[threadIdx.x].init(GROUP_WARPS);
        fence_mbarrier_init();
    }
    __syncthreads();  // The barriers are ready before anybody uses them.

    if (warp_index() == WARPS) {
        if (elect_one()) produce<STAGES>(m, {ring, pace});
    } else {
        Parts* parts = reinterpret_cast<Parts*>(ring.stages + STAGES);
        work<LANES, STAGES>(m, {ring, reinterpret_cast<float4*>(parts + most_tiles), parts}, {m, mail}, *position);
    }
}
