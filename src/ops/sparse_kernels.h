#pragma once

#include "ops/matmul.h"

namespace headway {

// The most rows that multiply_sparse() takes, and the columns that it works on together.
constexpr std::int64_t kSparseRows = 66, kSparseColumns = 2 * kMatmulPanel;

// Whether multiply_sparse() is the faster for a row like this one, on this processor. A ReLU leaves about half zeros.
bool skipping_zeros_pays(const float* row, std::int64_t depth, std::int64_t columns);

// multiply(), without the terms in which a is zero. Its a_depth must be 1, and b must be stored panel by panel.
void multiply_sparse(const Matmul& product);

}  // namespace headway
