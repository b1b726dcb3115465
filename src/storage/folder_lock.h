#pragma once

#include <string>

#include "base/process.h"

namespace headway {

// One trainer's hold on a model_dir, which is made if need be. The OS lets go when the process ends, however it ends.
class FolderLock {
 public:
  // Throws UserError if another process still holds it after a short wait.
  explicit FolderLock(const std::string& folder);

  // Only for a process that does not hold it, as closing the file would let it go.
  static bool is_held(const std::string& folder);

 private:
  Descriptor fd_;
};

}  // namespace headway
