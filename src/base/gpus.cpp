#include "base/gpus.h"

#include <dlfcn.h>

#include <array>

namespace headway {
namespace {

template <typename... Arguments>
bool ask_driver(const char* function, Arguments... arguments) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return driver != nullptr && reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, function))(arguments...) == 0;
}

}  // namespace

int count_gpus() {
  int count = 0;
  return ask_driver("cuInit", 0U) && ask_driver("cuDeviceGetCount", &count) ? count : 0;
}

Card describe_gpu(int index) {
  constexpr int kMajor = 75, kMinor = 76;  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*
  std::array<char, 256> name{};
  int device = 0, major = 0, minor = 0;
  std::size_t bytes = 0;
  ask_driver("cuDeviceGet", &device, index);
  ask_driver("cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, device);
  ask_driver("cuDeviceGetAttribute", &major, kMajor, device);
  ask_driver("cuDeviceGetAttribute", &minor, kMinor, device);
  ask_driver("cuDeviceTotalMem_v2", &bytes, device);
  return {.name = name.data(), .capability = major * 10 + minor, .memory_bytes = static_cast<std::int64_t>(bytes)};
}

}  // namespace headway
