#pragma once

#include <map>

#include "cli/meter_flags.h"
#include "config/tree.h"

namespace headway {

// The flags that describe a run: those of Model Garden's train.py, or with --model those of its older trainer.
class RunFlags {
 public:
  struct Run {
    ConfigTree tree;
    std::string mode;        // By our name for it.
    std::string checkpoint;  // The one to evaluate; empty for the newest in model_dir.
  };

  void add_to(Command& command, bool needs_model_dir);
  [[nodiscard]] std::string model_dir() const;
  [[nodiscard]] const MeterFlags& meter() const { return meter_; }
  // The defaults, then each --config_file, --tpu, and --params_override. Lists what it ignores.
  [[nodiscard]] Run resolve() const;

 private:
  [[nodiscard]] std::vector<Assignment> assignments() const;
  [[nodiscard]] Run resolve_experiment() const;
  [[nodiscard]] Run resolve_older(std::vector<std::string>& ignored) const;

  std::string experiment_, model_, mode_, tpu_, model_dir_;
  MeterFlags meter_;
  std::vector<std::string> config_files_, overrides_;
  std::map<std::string, std::string> older_, ignored_, refused_;
  bool force_ = false, ignored_switch_ = false;
};

}  // namespace headway
