#pragma once

#include "convert/shard_writer.h"

namespace headway {

struct Starter {
  std::string label_map;  // Empty unless the records have classes.
  std::string config;
  std::string command;  // That trains with it.
};

// The MobileNetV2 that an SSD starts from.
constexpr const char* kStarterWeights = "hf://timm/mobilenetv2_100.ra_in1k";

// Writes, beside the records, a label map and a config with a schedule for their number: a pipeline.config for boxes,
// and else YAML. `weights` are the starting ones: empty for random, and null for the experiment's own. A file that was
// there and differs is kept, with .old after its name.
Starter write_starter(FileSystem& files, const std::string& prefix, const Converted& converted,
                      const std::optional<std::string>& weights);

}  // namespace headway
