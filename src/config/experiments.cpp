#include "config/experiments.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "config/overrides.h"

namespace headway {
namespace {

constexpr std::string_view kExperiments = "experiments/";

struct FamilyEntry {
  std::string_view prefix;  // Of its experiments' names.
  Family family;
  std::vector<std::string> schemas;
  std::string first_experiment;  // If the others say only how they differ from it.
};

const FamilyEntry& entry_of(const std::string& experiment) {
  static const std::vector<FamilyEntry> families{
      {.prefix = "maskrcnn", .family = Family::kMaskRcnn, .schemas = {"resnet", "detection", "maskrcnn"}},
      {.prefix = "ssd",
       .family = Family::kSsd,
       .schemas = {"detection", "ssd"},
       .first_experiment = "ssd_mobilenet_v2_coco"},
      {.prefix = "amoebanet", .family = Family::kClassification, .schemas = {"resnet", "classification"}},
      {.prefix = "resnet", .family = Family::kClassification, .schemas = {"resnet", "classification"}},
      {.prefix = "image_regression", .family = Family::kImageRegression, .schemas = {"resnet", "image_regression"}},
      {.prefix = "audio_denoising", .family = Family::kAudioDenoising, .schemas = {"audio_denoising"}}};
  for (const FamilyEntry& entry : families) {
    if (experiment.starts_with(entry.prefix) && built_in_configs().contains(concat(kExperiments, experiment)))
      return entry;
  }
  throw UserError("unknown experiment " + experiment, "--experiment", "choose one of " + join(experiment_names()));
}

}  // namespace

std::vector<Assignment> built_in_settings(const std::string& name) {
  return parse_yaml(built_in_configs().at(name), name);
}

std::vector<std::string> experiment_names() {
  std::vector<std::string> names;
  for (const auto& entry : built_in_configs()) {
    if (entry.first.starts_with(kExperiments)) names.push_back(entry.first.substr(kExperiments.size()));
  }
  return names;
}

Family family_of(const std::string& experiment) { return entry_of(experiment).family; }

ConfigTree experiment_defaults(const std::string& name) {
  std::vector<Assignment> schema = built_in_settings("schema/common");
  for (const std::string& part : entry_of(name).schemas)
    std::ranges::copy(built_in_settings("schema/" + part), std::back_inserter(schema));
  ConfigTree tree(name, schema);
  for (const std::string& experiment : {entry_of(name).first_experiment, name}) {
    if (experiment.empty()) continue;
    std::vector<Assignment> recipe = built_in_settings(concat(kExperiments, experiment));
    for (Assignment& entry : recipe) entry.origin = ConfigTree::kDefaultOrigin;
    tree.apply(recipe);
  }
  return tree;
}

}  // namespace headway
