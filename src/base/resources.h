#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace headway {

struct Resources {
  int cores;
  std::int64_t memory_bytes;
};

// What this process may use: the machine, narrowed by its CPU affinity and by its cgroup, and divided among its ranks.
Resources available_resources();

// The most that this process has had resident.
double peak_memory_mib();

// Narrows `machine` by the limits (cgroup v1 or v2) of `group` and its ancestors, mounted at `root`.
Resources within_cgroup(Resources machine, const std::filesystem::path& root, const std::filesystem::path& group);

}  // namespace headway
