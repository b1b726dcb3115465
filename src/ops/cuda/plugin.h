#pragma once

#include <functional>

#include "ops/cuda/kernels.h"

namespace headway {

// All that needs CUDA's own headers. It is libheadway_cuda.so, which is built if there is an nvcc.
struct CudaPlugin {
  // On the current stream.
  void (*launch)(const kernels::Any& kernel);
  // Notes, without running it, all that `work` asks of the current stream. The result does that again, on the same
  // memory.
  std::function<void()> (*record)(const std::function<void()>& work);
};

}  // namespace headway
