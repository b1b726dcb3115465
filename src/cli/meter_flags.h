#pragma once

#include <map>

#include "cli/command.h"
#include "config/value.h"

namespace headway {

// The flags that stop the meter, for `train` and `watch`.
class MeterFlags {
 public:
  void add_to(Command& command);
  // Under `health`.
  [[nodiscard]] std::vector<Assignment> assignments() const;
  // Runs --on_exit, unless the run is to be started again or another trainer holds `model_dir`. Returns the exit code.
  [[nodiscard]] ExitCode finish(ExitCode code, const std::string& verdict, const std::string& model_dir,
                                bool json) const;

 private:
  std::map<std::string, std::string> values_;
  std::string on_exit_;
};

}  // namespace headway
