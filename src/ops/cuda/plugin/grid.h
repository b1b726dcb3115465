#pragma once

#include <cuda_runtime_api.h>

#include "ops/cuda/kernels.h"

namespace headway {

cudaError_t launch_grid(const kernels::Any& kernel, cudaStream_t stream);

}  // namespace headway
