#pragma once

#include <cstdint>
#include <string>

#include "formats/coco.h"
#include "train/checkpoint_store.h"

namespace headway {

// The files of a checkpoint.
constexpr const char* kModelFile = "model.safetensors";
constexpr const char* kOptimizerFile = "optimizer.safetensors";
constexpr const char* kAverageFile = "average.safetensors";  // Only if the run averages its weights.
constexpr const char* kParamsFile = "params.yaml";
constexpr const char* kStateFile = "state.json";

// All that a resume needs besides tensors.
struct RunRecord {
  std::string experiment;
  std::int64_t step = 0;
  std::int64_t next_sample = 0;  // The whole input position.
  ClassNames class_names;        // Those seen in the records so far.
};

std::string serialize_run_record(const RunRecord& record);
RunRecord read_run_record(const Checkpoint& checkpoint);

}  // namespace headway
