#include "config/experiments.h"

#include "base/error.h"
#include "base/text.h"
#include "config/overrides.h"

namespace headway {
namespace {

constexpr std::string_view kExperiments = "experiments/";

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

ConfigTree experiment_defaults(const std::string& name) {
  if (!built_in_configs().contains(concat(kExperiments, name))) {
    throw UserError("unknown experiment " + name, "--experiment", "choose one of " + join(experiment_names()));
  }
  std::vector<Assignment> schema = built_in_settings("schema/common");
  for (const Assignment& entry : built_in_settings("schema/maskrcnn")) schema.push_back(entry);
  ConfigTree tree(name, schema);
  std::vector<Assignment> recipe = built_in_settings(concat(kExperiments, name));
  for (Assignment& entry : recipe) entry.origin = ConfigTree::kDefaultOrigin;
  tree.apply(recipe);
  return tree;
}

}  // namespace headway
