#pragma once

#include "ops/tensor.h"

namespace headway {

// A float32 matrix [depth, columns] as Matmul's b, panel by panel. Zeros fill its columns up to whole vectors.
class Panels {
 public:
  explicit Panels(const Tensor& matrix);

  [[nodiscard]] std::int64_t depth() const { return depth_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  // results [count, columns()] = rows [count, depth()] * this, on one thread. `first` must start a panel.
  void multiply_into(float* results, const float* rows, std::int64_t count, std::int64_t first = 0,
                     std::int64_t end = INT64_MAX) const;

 private:
  std::int64_t depth_, columns_;
  Tensor values_;
};

}  // namespace headway
