#include "ops/cuda/plugin/grid.h"

namespace headway {
namespace {

constexpr int kBlock = 256;

// __grid_constant__ spares each thread a copy of the arguments.
template <typename Kernel>
__global__ void run(const __grid_constant__ Kernel kernel, std::int64_t threads) {
  const std::int64_t thread = std::int64_t{blockIdx.x} * kBlock + threadIdx.x;
  if (thread < threads) kernel(thread);
}

template <typename Kernel>
void start(const Kernel& kernel, cudaStream_t stream) {
  const std::int64_t threads = kernel.threads();
  if (threads > 0) run<<<(threads + kBlock - 1) / kBlock, kBlock, 0, stream>>>(kernel, threads);
}

}  // namespace

cudaError_t launch_grid(const kernels::Any& kernel, cudaStream_t stream) {
  std::visit([&](const auto& one) { start(one, stream); }, kernel);
  return cudaGetLastError();
}

}  // namespace headway
