// Included once for each of Highway's instruction sets, so its guard toggles.
#if defined(HEADWAY_MATMUL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADWAY_MATMUL_INL_H
#undef HEADWAY_MATMUL_INL_H
#else
#define HEADWAY_MATMUL_INL_H
#endif

#include "base/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace headway::HWY_NAMESPACE {

using Floats = hn::CappedTag<float, 16>;
constexpr std::int64_t kLanes = hn::MaxLanes(Floats());
constexpr std::int64_t kPanel = 2 * kLanes;

// c[rows, columns] = a[rows, depth] * b[depth, columns] on one thread, for operands that are already in its caches.
// `rows` is even, and `columns` a multiple of kPanel. The strides let a be transposed, and b be stored panel by panel.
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

// With six rows, the sums and the operands just fill AVX2's sixteen registers.
template <int Rows>
HWY_INLINE void multiply_block(const Matmul& product, const float* a, const float* b, float* c) {
  const Floats d;
  hn::Vec<Floats> sums[Rows][2];
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) sums[row][0] = sums[row][1] = hn::Zero(d);
  const std::int64_t a_row = product.a_row;
#pragma GCC unroll 2
  for (std::int64_t left = product.depth; left > 0; --left, a += product.a_depth, b += product.b_depth) {
    const auto low = hn::LoadU(d, b);
    const auto high = hn::LoadU(d, b + kLanes);
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      const auto factor = hn::Set(d, a[row * a_row]);
      sums[row][0] = hn::MulAdd(factor, low, sums[row][0]);
      sums[row][1] = hn::MulAdd(factor, high, sums[row][1]);
    }
  }
#pragma GCC unroll 12
  for (int i = 0; i < Rows * 2; ++i) {
    float* to = c + i / 2 * product.c_row + i % 2 * kLanes;
    hn::StoreU(product.accumulate ? hn::Add(sums[i / 2][i % 2], hn::LoadU(d, to)) : sums[i / 2][i % 2], d, to);
  }
}

HWY_NOINLINE inline void multiply(const Matmul product) {
  for (std::int64_t panel = 0; panel < product.columns / kPanel; ++panel) {
    const float* b = product.b + panel * product.b_panel;
    float* c = product.c + panel * kPanel;
    std::int64_t row = 0;
    for (; row + 6 <= product.rows; row += 6)
      multiply_block<6>(product, product.a + row * product.a_row, b, c + row * product.c_row);
    for (; row < product.rows; row += 2)
      multiply_block<2>(product, product.a + row * product.a_row, b, c + row * product.c_row);
  }
}

}  // namespace headway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
