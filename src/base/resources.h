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

// Those that NVIDIA's driver shows this process.
int count_gpus();

struct Card {
  std::string name;
  int capability;  // 70 for 7.0.
  std::int64_t memory_bytes;
};
// One of those GPUs. The driver is asked directly, so that it works whatever torch makes of the card.
Card describe_gpu(int index);

// Narrows `machine` by the limits (cgroup v1 or v2) of `group` and its ancestors, mounted at `root`.
Resources within_cgroup(Resources machine, const std::filesystem::path& root, const std::filesystem::path& group);

}  // namespace headway
