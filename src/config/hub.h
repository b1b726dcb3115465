#pragma once

#include "base/progress.h"
#include "storage/file_system.h"

namespace headway {

// OWNER/NAME, if `source` is hf://OWNER/NAME, or that without the scheme and not more likely a mistyped path.
std::optional<std::string> hub_name_in(FileSystem& files, const std::string& source);

// Returns the path of the model's weights in the hub's cache, where they are downloaded once. Throws UserError if they
// cannot be had, or no byte comes for `patience` seconds.
std::string download_from_hub(const std::string& name, const Pulse& pulse, double patience);

}  // namespace headway
