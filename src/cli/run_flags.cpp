#include "cli/run_flags.h"

#include "base/log.h"
#include "base/text.h"
#include "config/experiments.h"
#include "config/older_trainer.h"
#include "config/overrides.h"
#include "storage/pattern.h"

namespace headway {

std::string RunFlags::model_dir() const { return expand_home(model_dir_); }

void RunFlags::add_to(Command& command, bool needs_model_dir) {
  command.option("--model_dir", model_dir_, "The folder for checkpoints, events and status",
                 needs_model_dir ? Command::Need::kRequired : Command::Need::kOptional);
  command.option("--experiment", experiment_, "One of " + join(experiment_names()));
  command.option("--model", model_, "mask_rcnn, in place of --experiment, for the older trainer's flags and keys");
  command.option("--mode", mode_,
                 "train, eval, train_and_eval, train_and_post_eval, continuous_eval or follow_eval "
                 "(default: train_and_eval if validation data is given, else train)");
  command.option("--config_file", config_files_, "A YAML or JSON file of settings; may be repeated");
  command.option("--params_override", overrides_, "Settings that win over the files: a.b=1,c=2, or YAML or JSON");
  command.option("--tpu", tpu_, "Asks for a TPU, unless runtime.device is set");
  meter_.add_to(command);
  command.flag("force", force_, "Resume even from weights that blew up");
  for (const char* name : {"--strategy_type", "--training_file_pattern", "--eval_file_pattern", "--checkpoint_path",
                           "--save_checkpoint_freq"}) {
    command.option(name, older_[name], "");
  }
  for (const char* name : {"--tpu_platform", "--tf_data_service", "--tfhub_handle", "--tflex_output_uri", "--num_gpus",
                           "--tpu_zone", "--tpu_gcp_project", "--num_tpu_shards", "--all_reduce_alg", "--num_packs",
                           "--task_index", "--log_steps", "--train_batch_size", "--eval_batch_size", "--precision"}) {
    command.option(name, ignored_[name], "");
  }
  for (const char* name : {"--gin_file", "--gin_params", "--gin_param", "--worker_hosts"}) {
    command.option(name, refused_[name], "");
  }
  for (const char* name : {"enable_async_checkpointing", "enable_xla", "alsologtostderr", "logtostderr"}) {
    command.flag(name, ignored_switch_, "");
  }
}

std::vector<Assignment> RunFlags::assignments() const {
  std::vector<Assignment> all;
  const auto add = [&](const std::vector<std::string>& arguments, const std::string& flag) {
    for (const std::string& argument : arguments) {
      std::ranges::copy(parse_override(local_files(), argument, flag), std::back_inserter(all));
    }
  };
  add(config_files_, "--config_file");
  all.push_back({.key = "runtime.tpu", .value = tpu_.empty() ? Value() : Value{.scalar = tpu_}, .origin = "--tpu"});
  add(overrides_, "--params_override");
  std::ranges::copy(meter_.assignments(), std::back_inserter(all));
  if (force_) all.push_back({.key = "health.resume_blown_up", .value = {.scalar = "true"}, .origin = "--force"});
  return all;
}

RunFlags::Run RunFlags::resolve_experiment() const {
  for (const auto& [name, value] : older_) {
    if (value.empty()) continue;
    throw UserError(name + " belongs to the older trainer", "", "use --model=mask_rcnn in place of --experiment");
  }
  Run run{.tree = experiment_defaults(experiment_), .mode = mode_};
  run.tree.apply(assignments());
  if (mode_.empty()) run.mode = run.tree.is_set_by_user("task.validation_data.input_path") ? "train_and_eval" : "train";
  return run;
}

RunFlags::Run RunFlags::resolve_older(std::vector<std::string>& ignored) const {
  if (model_ != "mask_rcnn") throw UserError("unsupported model " + model_, "--model", "choose mask_rcnn");
  std::vector<Assignment> all = assignments();
  for (const auto& [flag, key] : {std::pair{"--training_file_pattern", "train.train_file_pattern"},
                                  {"--eval_file_pattern", "eval.eval_file_pattern"},
                                  {"--save_checkpoint_freq", "trainer.checkpoint_interval"}}) {
    if (!older_.at(flag).empty()) all.push_back({.key = key, .value = {.scalar = older_.at(flag)}, .origin = flag});
  }
  const std::string& strategy = older_.at("--strategy_type");
  OlderSettings settings = translate_older_settings(all, strategy.empty() ? "mirrored" : strategy);
  ignored = settings.ignored;
  Run run{.tree = std::move(settings.tree), .mode = mode_.empty() ? "train" : mode_};
  if (mode_ == "eval") run.mode = "follow_eval";
  if (mode_ == "eval_once") {
    run.mode = "eval";
    run.checkpoint = expand_home(older_.at("--checkpoint_path"));
  } else if (!older_.at("--checkpoint_path").empty()) {
    ignored.emplace_back("--checkpoint_path");
  }
  return run;
}

RunFlags::Run RunFlags::resolve() const {
  if (experiment_.empty() == model_.empty()) {
    throw UserError("exactly one of --experiment and --model is required", "",
                    "give --experiment with one of " + join(experiment_names()));
  }
  for (const auto& [name, value] : refused_) {
    if (value.empty()) continue;
    throw UserError(name + " is not supported", "",
                    name.starts_with("--gin") ? "put the settings in --config_file" : "a run uses one machine");
  }
  std::vector<std::string> ignored;
  Run run = model_.empty() ? resolve_experiment() : resolve_older(ignored);
  std::ranges::copy(run.tree.ignored_keys_set_by_user(), std::back_inserter(ignored));
  for (const auto& [name, value] : ignored_) {
    if (!value.empty()) ignored.push_back(name);
  }
  if (!ignored.empty()) log_info("ignored, as they only tune TensorFlow or have no effect there: " + join(ignored));
  return run;
}

}  // namespace headway
