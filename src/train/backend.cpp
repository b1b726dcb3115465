#include "train/backend.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/from_blob.h>
#include <dlfcn.h>
#include <malloc.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/log.h"
#include "base/placement.h"
#include "base/resources.h"
#include "base/text.h"

namespace headway {
namespace {

constexpr const char* kDriver = "libcuda.so.1";

// Why no GPU can be used, or empty if one can. The CUDA half of LibTorch is loaded only on a machine with a driver.
std::string load_cuda() {
  if (dlopen(kDriver, RTLD_LAZY) == nullptr) return "no NVIDIA driver is installed";
  if (dlopen("libtorch_cuda.so", RTLD_NOW | RTLD_GLOBAL) == nullptr)
    return "the installed torch has no working CUDA support";
  return at::hasCUDA() ? "" : "the driver offers no GPU that the installed torch can use";
}

// From Ampere on. The driver is asked directly, as LibTorch's call for this needs the CUDA toolkit's headers.
bool gpu_has_bfloat16() {
  constexpr int kComputeCapabilityMajor = 75;
  void* driver = dlopen(kDriver, RTLD_LAZY);
  const auto get_device = reinterpret_cast<int (*)(int*, int)>(dlsym(driver, "cuDeviceGet"));
  const auto get_attribute = reinterpret_cast<int (*)(int*, int, int)>(dlsym(driver, "cuDeviceGetAttribute"));
  int device = 0;
  int major = 0;
  return get_device(&device, 0) == 0 && get_attribute(&major, kComputeCapabilityMajor, device) == 0 && major >= 8;
}

std::int64_t gpu_memory() {
  const auto get_total =
      reinterpret_cast<int (*)(std::size_t*, int)>(dlsym(dlopen(kDriver, RTLD_LAZY), "cuDeviceTotalMem_v2"));
  std::size_t bytes = 0;
  return get_total(&bytes, 0) == 0 ? static_cast<std::int64_t>(bytes) : INT64_MAX;
}

bool cpu_has_bfloat16() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0;
#else
  return __builtin_cpu_supports("avx512bf16");
#endif
}

void prepare_cpu() {
  // Exact resumes need sums in a fixed order. Filling each new tensor, which comes with that mode, is only slow.
  at::globalContext().setDeterministicAlgorithms(true, /*warn_only=*/false);
  at::globalContext().setDeterministicFillUninitializedMemory(false);
  // Each step frees and allocates the same large tensors. Keeping the memory spares a page fault for every 4 KiB.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
}

}  // namespace

NamedTensors Backend::upload(const Batch& batch) const {
  NamedTensors tensors;
  for (const auto& [name, field] : batch.fields()) {
    std::vector<std::int64_t> shape = field.spec.shape;
    shape.insert(shape.begin(), batch.size());
    const auto type =
        visit_element_type(field.spec.type, []<typename T>(T) { return c10::CppTypeToScalarType<T>::value; });
    tensors[name] = at::from_blob(field.data.get(), shape, [owner = field.data](void*) {}, type).to(device);
  }
  return tensors;
}

Backend start_backend(const RuntimeConfig& config, const Replicas& replicas) {
  const std::string no_gpu = config.device == "cpu" ? "the CPU was asked for" : load_cuda();
  if (config.device == "cuda" && !no_gpu.empty()) {
    throw UserError("cannot use a GPU: " + no_gpu, "runtime.device", "check `nvidia-smi`, or set runtime.device=cpu");
  }
  const bool on_gpu = no_gpu.empty();
  const int threads = config.threads > 0 ? config.threads : available_resources().cores;
  at::set_num_threads(threads);
  if (!on_gpu) prepare_cpu();

  const Tensor lacking = at::zeros({1}).fill_((on_gpu ? gpu_has_bfloat16() : cpu_has_bfloat16()) ? 0 : 1);
  replicas.start_sum(lacking)();
  const bool native = lacking.item<float>() == 0;
  const bool bfloat16 = config.wants_bfloat16 && native;
  const std::string place = on_gpu ? "the GPU" : "the CPU with " + count_of(threads, "thread");
  const auto gpu = on_gpu ? find_placement().value_or(Placement()).local_rank % count_gpus() : 0;
  log_info(concat(replicas.size() > 1 ? concat(replicas.size(), " ranks, each ") : "", "computing on ", place, ", in ",
                  bfloat16 ? "bfloat16" : "float32",
                  config.wants_bfloat16 && !native ? " as it has no native bfloat16" : ""));
  return {.device = on_gpu ? at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(gpu)) : at::Device(at::kCPU),
          .dtype = bfloat16 ? at::kBFloat16 : at::kFloat,
          .form = on_gpu || config.portable_ops ? Form::kPortable : Form::kTuned,
          .memory_bytes = on_gpu ? gpu_memory() : available_resources().memory_bytes,
          .replicas = &replicas};
}

}  // namespace headway
