#pragma once

#include <cstdint>

namespace headway {

// Columns come in multiples of this.
constexpr std::int64_t kMatmulColumns = 8;
// The columns that are worked on together, at most.
constexpr std::int64_t kMatmulPanel = 32;

// c[rows, columns] = a[rows, depth] * b[depth, columns] on one thread, for operands that are already in its caches.
// The strides let a be transposed, and b be stored panel by panel.
struct Matmul {
  const float* a;
  std::int64_t a_row, a_depth;
  const float* b;
  std::int64_t b_depth, b_panel;
  float* c;
  std::int64_t c_row;
  std::int64_t rows, columns, depth;
  bool accumulate = false;
};

void multiply(const Matmul& product);

}  // namespace headway
