#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/error.h"

namespace headway {

// The command was meant for other machines.
class NotOnTheTpu : public UserError {
 public:
  using UserError::UserError;
};

// The TPU that this machine is a host of.
struct Tpu {
  std::int64_t chips;              // Of this host. 0 on XLA's CPU device, which PJRT_DEVICE=CPU selects.
  std::vector<std::string> hosts;  // The addresses of all.
  std::int64_t host;               // This one, among them.
};

// Among the PCI devices in that folder. Throws UserError for a generation that is not supported.
std::int64_t count_tpu_chips(const std::filesystem::path& devices = "/sys/bus/pci/devices");

// `name` is the TPU's, or "local" or empty for this machine's. Throws UserError unless the run can compute there.
// Nothing is asked of the network on a machine without chips.
Tpu find_tpu(const std::string& name, const std::string& zone);

}  // namespace headway
