#pragma once

#include <string>

#include "train/tpu.h"

namespace headway {

// The life of a worker process: it reads its job from stdin, does it, reports any failure, and exits. `group` names
// the c10d process group that its host has joined, and is empty for a worker that is alone. `xla` is null unless that
// host has started a TPU.
[[noreturn]] void run_worker(const std::string& group, XlaCall xla = nullptr);

}  // namespace headway
