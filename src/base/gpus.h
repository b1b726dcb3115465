#pragma once

#include <cstdint>
#include <string>

namespace headway {

// Those that NVIDIA's driver shows this process.
int count_gpus();

struct Card {
  std::string name;
  int capability;  // 70 for 7.0.
  std::int64_t memory_bytes;
};
// One of those GPUs. The driver is asked directly, so that it works whatever torch makes of the card.
Card describe_gpu(int index);

}  // namespace headway
