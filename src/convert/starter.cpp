#include "convert/starter.h"

#include <fmt/format.h>

#include <filesystem>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/text.h"
#include "config/experiments.h"
#include "config/overrides.h"
#include "config/run_config.h"
#include "storage/url.h"

namespace headway {
namespace {

namespace fs = std::filesystem;

// For protobuf text and YAML alike.
std::string quoted(const std::string& text) { return concat(std::quoted(text)); }

// Of a set's shards, and no others.
std::string pattern_of(const std::vector<std::string>& shards) {
  if (shards.size() == 1) return whole_path(shards[0]);
  const std::string first = base_name(shards[0]);
  const auto number = first.rfind("-00000-of-");
  std::string name;
  for (const char letter : first.substr(0, number))
    name += std::string_view("*?[\\").find(letter) == std::string::npos ? concat(letter) : concat("[", letter, "]");
  return fs::path(whole_path(shards[0])).replace_filename(concat(name, "-?????", first.substr(number + 6)));
}

void publish_keeping_old(FileSystem& files, const std::string& path, const std::string& text) {
  const std::string old = files.stat(path) ? files.read_all(path) : text;
  std::string kept = path + ".old";
  for (int number = 2; old != text && files.stat(kept) && files.read_all(kept) != old; ++number)
    kept = concat(path, ".old", number);
  if (old != text) {
    files.publish(kept, old);
    log_info(concat("the earlier ", base_name(path), " is kept as ", kept));
  }
  files.publish(path, text);
}

std::string label_map_text(const ClassNames& classes) {
  std::string text;
  for (const auto& [id, name] : classes)
    text += concat("item {\n  id: ", id, "\n  name: ", quoted(name.empty() ? concat(id) : name), "\n}\n");
  return text;
}

std::string reader_text(const std::string& field, const std::string& label_map,
                        const std::vector<std::string>& shards) {
  if (shards.empty()) return "";
  return concat(field, " {\n  label_map_path: ", quoted(label_map),
                "\n  tf_record_input_reader { input_path: ", quoted(pattern_of(shards)), " }\n}\n");
}

std::string pipeline_text(const Converted& converted, const std::string& label_map, const std::string& weights) {
  constexpr std::int64_t kFewestSteps = 800, kMostSteps = 50'000;
  const std::int64_t batch = std::clamp<std::int64_t>(converted.records, 2, 16);
  const std::int64_t epochs = weights.empty() ? 120 : 50;
  const double width = weights.empty() ? 0.5 : 1;  // Random weights need more steps, so those are made cheaper.
  const std::int64_t steps = std::clamp(converted.records * epochs / batch / 100 * 100, kFewestSteps, kMostSteps);
  const bool is_checkpoint = weights.find("ckpt") != std::string::npos;
  return fmt::format(fmt::runtime(built_in_configs().at("schema/starter.config")),
                     fmt::arg("classes", converted.classes.rbegin()->first), fmt::arg("batch", batch),
                     fmt::arg("width", width), fmt::arg("head_depth", 128 * width), fmt::arg("steps", steps),
                     fmt::arg("warmup", steps / 20), fmt::arg("rate", weights.empty() ? 0.003 : 0.001),
                     fmt::arg("weights", quoted(weights)),
                     fmt::arg("kind", is_checkpoint ? "detection" : "classification")) +
         reader_text("train_input_reader", label_map, converted.files) +
         reader_text("eval_input_reader", label_map, converted.validation_files);
}

std::string yaml_text(const Converted& converted, const std::string& label_map,
                      const std::optional<std::string>& weights) {
  constexpr std::int64_t kMostSteps = 100'000;
  const std::int64_t epochs = converted.experiment == "amoebanet_d_small" ? 5 : 3;
  ConfigTree tree = experiment_defaults(converted.experiment);
  const RunConfig run = read_run_config(tree);
  // The recipe's own steps are the least, as they suit a small set.
  const std::int64_t steps =
      std::max(run.trainer.train_steps,
               std::min(converted.records * epochs / run.train_data.batch_size / 100 * 100, kMostSteps));
  std::string text = concat("# For --experiment=", converted.experiment, "\n");
  const auto add = [&](const std::string& key, const std::string& value) { text += concat(key, ": ", value, "\n"); };
  add("task.train_data.input_path", concat("[", quoted(pattern_of(converted.files)), "]"));
  if (!converted.validation_files.empty())
    add("task.validation_data.input_path", concat("[", quoted(pattern_of(converted.validation_files)), "]"));
  if (!label_map.empty()) {
    add("task.label_map_path", quoted(label_map));
    add("task.model.num_classes", concat(converted.classes.rbegin()->first + 1));
  }
  const std::string start = weights.value_or(run.init.source);
  add("task.init_checkpoint", start.empty() ? "null" : quoted(start));
  for (const Assignment& setting : parse_pairs(converted.settings, "")) add(setting.key, setting.value.show());
  if (!tree.at("trainer.train_epochs").value.is_null()) return text;
  add("trainer.train_steps", concat(steps));
  tree.apply(scale_steps(tree, static_cast<double>(steps) / static_cast<double>(run.trainer.train_steps)));
  for (const std::string& key : schedule_keys(tree).steps) add(key, tree.at(key).value.show());
  return text;
}

}  // namespace

Starter write_starter(FileSystem& files, const std::string& prefix, const Converted& converted,
                      const std::optional<std::string>& weights) {
  if (converted.experiment.empty() || (converted.experiment == kStarterSsd && converted.classes.empty())) return {};
  // None starts with the prefix, so that PREFIX* does not match them.
  const auto beside = [&](const std::string& start, const std::string& ending) {
    return fs::path(prefix).replace_filename(concat(start, "-", base_name(prefix), ending)).string();
  };
  const bool is_pipeline = converted.experiment == kStarterSsd;
  Starter starter{.label_map = converted.classes.empty() ? "" : beside("label-map", ".pbtxt"),
                  .config = beside("starter", is_pipeline ? ".config" : ".yaml")};
  const std::string label_map = starter.label_map.empty() ? "" : whole_path(starter.label_map);
  if (!label_map.empty()) publish_keeping_old(files, starter.label_map, label_map_text(converted.classes));
  publish_keeping_old(files, starter.config,
                      is_pipeline ? pipeline_text(converted, label_map, weights.value_or(""))
                                  : yaml_text(converted, label_map, weights));
  starter.command =
      concat("headway train ",
             is_pipeline ? "--pipeline_config_path " : concat("--experiment ", converted.experiment, " --config_file "),
             shell_word(starter.config), " --model_dir ", shell_word(beside("run", "")));
  return starter;
}

}  // namespace headway
