#pragma once

#include "ops/matmul.h"
#include "ops/tensor.h"

namespace headway {

// A float32 matrix [depth, columns] as Matmul's b, panel by panel. Zeros fill its columns up to whole vectors.
class Panels {
 public:
  explicit Panels(const Tensor& matrix);

  [[nodiscard]] std::int64_t depth() const { return depth_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  // results [count, columns()] = rows [count, depth()] * this, on one thread.
  void multiply_into(float* results, const float* rows, std::int64_t count) const;
  // The same for the columns [first, end) of at most kSparseRows rows, which skips their zeros if there are many.
  // `first` must start a panel.
  void multiply_block(float* results, const float* rows, std::int64_t count, std::int64_t first,
                      std::int64_t end) const;

 private:
  [[nodiscard]] Matmul product(float* results, const float* rows, std::int64_t count) const;
  std::int64_t depth_, columns_;
  Tensor values_;
};

}  // namespace headway
