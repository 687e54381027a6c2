#include "kernels.cuh"

__device__ void copy16(void* to, const void* from, int bytes = 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared(to)), "l"(from), "r"(bytes) : "memory");
}

TEST(groups_complete_in_order, 2, 64) {
    __shared__ alignas(16) float s[2][256];
    copy16(&s[0][4 * T], in + 4 * T, T == 63 ? 8 : 16);
    PTX("cp.async.commit_group;");
    copy16(&s[1][4 * T], in + n + 4 * T, 0);
    PTX("cp.async.commit_group; cp.async.wait_group 1;");
    assert(s[0][4 * T] == 4 * T);
    __syncthreads();
    assert(s[0][255 - T] == (T < 2 ? 0 : 255 - T));
    PTX("cp.async.wait_all;");
    assert(s[1][4 * T] == 0);
}

TEST(a_barrier_does_not_wait_for_copies, 1, 64) {
    __shared__ alignas(16) float s[256];
    copy16(s + 4 * T, in + 4 * T);
    PTX("cp.async.commit_group; cp.async.wait_group 1;");
    __syncthreads();
    out[T] = s[T];  // race: may not have finished
}

TEST(a_wait_covers_only_the_own_copies, 1, 32) {
    __shared__ alignas(16) float s[128];
    copy16(s + 4 * T, in + 4 * T);
    PTX("cp.async.wait_all;");
    out[T] = s[T];  // race: thread 1 of block 0 reads s[1], which the asynchronous copy of thread 0
}

TEST(copies_arrive_at_an_mbarrier, 1, 64) {
    __shared__ alignas(16) float s[256];
    __shared__ uint64_t full;
    if (T == 0) init(&full, 64);
    __syncthreads();
    copy16(s + 4 * T, in + 4 * T);
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared(&full)) : "memory");
    wait(&full, 0);
    assert(s[255 - T] == 255 - T);
}

struct Stage {
    alignas(16) float tile[32];
    uint64_t full, empty;
};

__device__ Stage& stage(int consumers) {
    __shared__ Stage s;
    if (T == 0) init(&s.full, 1), init(&s.empty, consumers);
    __syncthreads();
    return s;
}

TEST(pipeline, 3, 96) {
    Stage& s = stage(64);
    for (int i = 0; i < 8; i++) {
        if (T == 0) {
            wait(&s.empty, ~i & 1);
            expect(&s.full, 128);
            bulk_load(s.tile, in + 32 * i, 128, &s.full);
        } else if (T >= 32) {
            wait(&s.full, i & 1);
            assert(s.tile[T % 32] == 32 * i + T % 32);
            arrive(&s.empty);
        }
    }
}

TEST(one_lane_releases_a_stage_for_all, 1, 64) {
    Stage& s = stage(1);
    for (int i = 0; i < 2; i++) {
        if (T == 0) {
            wait(&s.empty, ~i & 1);
            expect(&s.full, 128);
            bulk_load(s.tile, in + 32 * i, 128, &s.full);  // race: which thread 33 of block 0 read
        } else if (T >= 32) {
            wait(&s.full, i & 1);
            out[T] = s.tile[T % 32];
            if (T == 32) arrive(&s.empty);
        }
    }
}

// Warp 0 fills the stage twice. Warp 1 loads from it, calls `before`, frees it, and only then stores the value.
template <typename Load, typename Before, typename Fill>
__device__ void free_then_use(float* out, Load load, Before before, Fill fill) {
    Stage& s = stage(1);
    for (int i = 0; i < 2; i++) {
        if (T == 0) {
            wait(&s.empty, ~i & 1);
            expect(&s.full, 128);
            fill(s);
        } else if (T >= 32) {
            wait(&s.full, i & 1);
            float value = load(s);
            before(value);
            __syncwarp();
            if (T == 32) arrive(&s.empty);
            out[64 * i + T] = value;
        }
    }
}

__device__ float own_element(Stage& s) { return s.tile[T % 32]; }

__device__ float matrix_element(Stage& s) {
    uint32_t pair;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(pair) : "r"(shared(&s.tile[T % 8 * 4])));
    return __uint_as_float(pair);
}

TEST(a_copy_overtakes_a_load, 1, 64) {
    auto fill = [=](Stage& s) { bulk_load(s.tile, in, 128, &s.full); };  // race: may not have returned
    free_then_use(out, own_element, [](float) {}, fill);
}

TEST(a_copy_overtakes_an_ldmatrix, 1, 64) {
    auto fill = [=](Stage& s) { bulk_load(s.tile, in, 128, &s.full); };  // race: may not have returned
    free_then_use(out, matrix_element, [](float) {}, fill);
}

TEST(a_use_waits_for_a_load, 1, 64) {
    auto fill = [=](Stage& s) { bulk_load(s.tile, in, 128, &s.full); };
    free_then_use(out, matrix_element, [](float value) { assert(value == T % 32); }, fill);
}

TEST(the_reader_fences_its_load, 1, 64) {
    auto fill = [=](Stage& s) { bulk_load(s.tile, in, 128, &s.full); };
    free_then_use(out, own_element, [](float) { PTX("fence.proxy.async.shared::cta;"); }, fill);
}

TEST(the_producer_fences_the_load, 1, 64) {
    auto fill = [=](Stage& s) {
        PTX("fence.proxy.async.shared::cta;");
        bulk_load(s.tile, in, 128, &s.full);
    };
    free_then_use(out, own_element, [](float) {}, fill);
}

TEST(a_barrier_waits_for_a_load, 1, 64) {
    auto fill = [=](Stage& s) { bulk_load(s.tile, in, 128, &s.full); };
    free_then_use(out, own_element, [](float) { PTX("bar.sync 1, 32;"); }, fill);
}

TEST(a_copy_may_overtake_a_load_that_is_never_used, 1, 64) {
    Stage& s = stage(1);
    for (int i = 0; i < 2; i++) {
        if (T == 0) {
            wait(&s.empty, ~i & 1);
            expect(&s.full, 128);
            bulk_load(s.tile, in, 128, &s.full);
        } else if (T >= 32) {
            wait(&s.full, i & 1);
            float value = matrix_element(s);
            if (T > n) out[T] = value;
            __syncwarp();
            if (T == 32) arrive(&s.empty);
        }
    }
}

TEST(a_copy_overtakes_a_load_of_its_own_warp, 1, 32) {
    Stage& s = stage(1);
    if (T == 0) expect(&s.full, 128), bulk_load(s.tile, in, 128, &s.full);
    wait(&s.full, 0);
    float value = s.tile[T];
    __syncwarp();
    if (T == 0) expect(&s.full, 128), bulk_load(s.tile, in + 32, 128, &s.full);  // race: may not have returned
    wait(&s.full, 1);
    out[T] = value;
}

TEST(read_without_waiting, 1, 32) {
    Stage& s = stage(1);
    if (T == 0) expect(&s.full, 128), bulk_load(s.tile, in, 128, &s.full);
    __syncthreads();
    out[T] = s.tile[T];  // race: may not have finished
}

TEST(expects_too_many_bytes, 1, 32) {
    Stage& s = stage(1);
    if (T == 0) expect(&s.full, 256), bulk_load(s.tile, in, 128, &s.full);
    wait(&s.full, 0);  // deadlock: phase 0 has 1 of its 1 arrivals and lacks 128 bytes
}

TEST(exits_during_a_load, 1, 32) {
    Stage& s = stage(1);
    if (T == 0) expect(&s.full, 128), bulk_load(s.tile, in, 128, &s.full);  // race: nothing waits for its mbarrier
}

TEST(mbarrier_never_initialised, 1, 32) {
    __shared__ uint64_t barrier;
    arrive(&barrier);  // uninitialized-read: not initialised
}

TEST(mbarrier_used_without_a_barrier, 1, 32) {
    __shared__ uint64_t barrier;
    if (T == 0) init(&barrier, 1);
    if (T == 1) arrive(&barrier);  // race: initialised at line
}

TEST(bulk_copy_of_odd_size, 1, 1) {
    Stage& s = stage(1);
    bulk_load(s.tile, in, n / 8 - 4, &s.full);  // misaligned: 124 bytes
}

TEST(store, 2, 64) {
    __shared__ alignas(16) float s[64];
    for (int i = 0; i < 2; i++) {
        s[T] = T + i;
        PTX("fence.proxy.async;");
        __syncthreads();
        if (T == 0) {
            bulk_store(out + 128 * B + 64 * i, s, 256);
            PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;");
        }
        __syncthreads();
    }
    PTX("cp.async.bulk.wait_group 0;");
    __syncthreads();
    assert(out[128 * B + 64 + T] == T + 1);
}

TEST(store_without_a_fence, 1, 64) {
    __shared__ alignas(16) float s[64];
    s[T] = T;
    __syncthreads();
    if (T == 0) bulk_store(out, s, 256);  // race: with no fence.proxy.async in between
    PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
}

TEST(exits_during_a_store, 1, 64) {
    __shared__ alignas(16) float s[64];
    s[T] = T;
    __syncthreads();
    PTX("fence.proxy.async;");
    if (T == 0) bulk_store(out, s, 256);  // race: may still be reading shared memory
    PTX("cp.async.bulk.commit_group;");
}

TEST(waits_only_for_the_read, 1, 1) {
    __shared__ float4 s;
    s = make_float4(1, 2, 3, 4);
    PTX("fence.proxy.async;");
    bulk_store(raw, &s, 16);
    PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;");
    out[0] = raw[0];  // race: may not have finished
}
