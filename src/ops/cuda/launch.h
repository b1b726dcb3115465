#pragma once

#include "ops/cuda/plugin.h"
#include "ops/tensor.h"

namespace headway {

// Loads it on the first call, after libtorch_cuda.so. Throws UserError if it was not built.
const CudaPlugin& cuda_plugin();

// On the device that has the kernel's tensors. The CPU runs its threads one after another.
void launch(at::Device device, const kernels::Any& kernel);

// Of a contiguous float32 tensor [..., 4].
inline const Box* boxes_in(const Tensor& boxes) { return reinterpret_cast<const Box*>(boxes.const_data_ptr<float>()); }

}  // namespace headway
