#pragma once

#include <memory>

#include "health/heartbeat.h"
#include "ops/replicas.h"

namespace headway {

// The ranks of a c10d process group that the host has made. Borrows the heartbeat.
// Dropping it waits a moment for the others, so that none takes a rank that is done for one that died.
std::unique_ptr<Replicas> adopt_process_group(const std::string& name, Heartbeat& heartbeat);

}  // namespace headway
