// Row-major weights, as nn.Linear keeps them. With two rows an output, all gate rows come before all up rows.
#pragma once
#include "chunk.cuh"

template <int ROWS_OF_OUTPUT>
struct Dense {
    static constexpr int ROWS = ROWS_OF_OUTPUT;
    const bf16* weights;
    int outputs, columns;

    // A column is given as two terms, of which the second is known when compiling and so costs no instruction.
    __device__ const bf16* at(int output, int row, int column, int further) const {
        return weights + size_t(row * outputs + output) * columns + column + further;
    }
};
