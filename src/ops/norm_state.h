#pragma once

#include "ops/tensor.h"

namespace headway {

struct NormState {
  Tensor scale, shift;
  Tensor mean, variance;  // The moving ones.
  bool learns;            // It then uses the batch's statistics, and moves these towards them by `share`.
  double share, epsilon;
};

}  // namespace headway
