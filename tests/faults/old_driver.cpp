// Stands in for libcuda.so.1 on a machine with one V100, as far as Headway asks the driver itself.

#include <cstddef>
#include <cstdio>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int cuInit(unsigned /*flags*/) { return 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device, int index) { return *device = index, 0; }
int cuDeviceGetName(char* name, int size, int /*device*/) { return std::snprintf(name, size, "Tesla V100"), 0; }
int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) { return *value = attribute == 75 ? 7 : 0, 0; }
int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) { return *bytes = std::size_t{16} << 30U, 0; }
}
// NOLINTEND(readability-identifier-naming)
