#include "train/modes.h"

#include <algorithm>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "config/experiments.h"
#include "formats/tf_checkpoint.h"
#include "input/experiment_input.h"
#include "input/shard_list.h"
#include "storage/folder_lock.h"
#include "train/any_checkpoint.h"
#include "train/best_checkpoint.h"
#include "train/trainer.h"
#include "train/validation.h"
#include "train/weight_source.h"

namespace headway {
namespace {

std::unique_ptr<ShardSet> open_shards(const RunContext& run, ConfigTree& tree, bool training) {
  const DataConfig& data = training ? run.config.train_data : run.config.validation_data;
  auto shards = std::make_unique<ShardSet>(run.files, data, run.heartbeat.pulse());
  shards->report_gaps(run.config.health.max_lost_fraction);
  log_info(concat(data.key, ".input_path: ", count_of(shards->record_count(), "record"), " in ",
                  count_of(std::ssize(shards->files()), "file")));
  complete_from_records(tree, training, *shards, run.heartbeat.pulse());
  return shards;
}

Model restore_model(const RunContext& run, const ConfigTree& tree, const Backend& backend,
                    const OpenCheckpoint& checkpoint, Purpose purpose) {
  if (family_of(checkpoint.record.experiment) != family_of(tree.experiment())) {
    throw UserError("the checkpoint belongs to another model: " + checkpoint.record.experiment, checkpoint.path,
                    "use that --experiment, or choose another --model_dir");
  }
  Model model{.task = make_task(tree, checkpoint.model.traits, backend), .record = checkpoint.record};
  model.weights = located(checkpoint.path, [&] {
    return restore_for_scoring(model.task->layout(), checkpoint.model, checkpoint.averages,
                               purpose == Purpose::kRun && run.config.average, backend.device);
  });
  model.record.experiment = tree.experiment();
  print_result(concat("restored model from ", checkpoint.path, "."));
  print_result(concat("restored from checkpoint: ", checkpoint.path));
  run.heartbeat.position(model.record.step, run.config.trainer.train_steps);
  return model;
}

Model new_model(const RunContext& run, const ConfigTree& tree, const Backend& backend, const ShardSet& shards) {
  const InitConfig& init = run.config.init;
  const StoredWeights stored =
      init.source.empty() ? StoredWeights() : open_starting_weights(run.files, init.source, run.heartbeat.pulse());
  run.heartbeat.phase("initializing the model");
  // The traits describe the backbone, so they come along only with it.
  Model model{.task = make_task(tree, init.takes("backbone") ? stored.traits : WeightTraits(), backend),
              .record = {.experiment = tree.experiment()}};
  model.weights = starting_weights(model.task->layout(), stored, init, run.config.runtime.seed, backend.device);
  model.task->calibrate(model.weights, shards, run.heartbeat.pulse());
  run.heartbeat.position(0, run.config.trainer.train_steps);
  return model;
}

void train(const RunContext& run, ConfigTree tree, const Backend& backend, Mode mode) {
  const auto shards = open_shards(run, tree, /*training=*/true);
  const auto held_out = evaluates(mode) ? open_shards(run, tree, /*training=*/false) : nullptr;
  run.heartbeat.phase("locking " + run.model_dir);
  const FolderLock lock(run.model_dir);

  print_result("restoring or initializing model...");
  auto resumed = open_newest_checkpoint(run.files, run.model_dir, Purpose::kResume, run.heartbeat.pulse());
  Model model =
      resumed ? restore_model(run, tree, backend, *resumed, Purpose::kResume) : new_model(run, tree, backend, *shards);
  log_info("the model has " + count_of(model.task->layout().trainable_count(), "trainable parameter"));
  const auto validation =
      held_out ? std::make_unique<Validation>(run, *held_out, *model.task, model.record.class_names, mode) : nullptr;
  if (resumed) {
    for (const std::string& change : tree.changes_since(resumed->params)) log_info("changed: " + change);
    reconcile_shard_list(run.files, run.model_dir, *shards, run.config.train_data);
  } else {
    store_shard_list(run.files, run.model_dir, *shards, run.config.train_data);
  }
  // A TensorFlow run keeps its own params.yaml. Ours is in each checkpoint too.
  if (!find_tf_checkpoint(run.files, run.model_dir))
    run.files.publish(join_path(run.model_dir, kParamsFile), tree.to_yaml());
  run.heartbeat.claimed();

  Trainer trainer(run, backend, *shards, model, resumed ? &*resumed : nullptr, tree.to_yaml());
  resumed.reset();
  const std::int64_t last = run.config.trainer.train_steps;
  const std::int64_t interval = mode == Mode::kTrainAndEval ? run.config.trainer.validation_interval : 0;
  if (model.record.step >= last && last > 0)
    log_info("training is already complete; raise trainer.train_steps to go on");
  // An evaluation that was cut off comes first.
  const std::int64_t scored = read_best(run.files, run.model_dir).value_or(BestCheckpoint()).last_step;
  std::int64_t from = model.record.step > scored ? model.record.step - 1 : model.record.step;
  for (bool done = false; !done; from = model.record.step) {
    const std::int64_t next = interval > 0 ? std::min(last, (from / interval + 1) * interval) : last;
    const Checkpoint reached = trainer.train_until(next);
    done = reached.step >= last;
    if (validation) validation->run(trainer.scored_weights(), reached, /*write_results=*/done);
  }
}

// The newest checkpoint that verifies, once it is beyond step `scored`. With kFollowEval, empty once no trainer runs.
std::optional<OpenCheckpoint> wait_for_checkpoint(const RunContext& run, std::int64_t scored, Mode mode) {
  constexpr double kRetrySeconds = 30;  // For a newest one that did not verify, which a trainer may write again.
  const TrainerConfig& config = run.config.trainer;
  const CheckpointStore store(run.files, run.model_dir, run.heartbeat.pulse());
  std::optional<std::int64_t> tried;
  Stopwatch since_tried;
  for (const Stopwatch waited;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    stop_if_signalled();
    run.heartbeat.phase("waiting for a checkpoint in " + run.model_dir);  // This wait has its own deadline.
    const bool is_last_look = mode == Mode::kFollowEval && !FolderLock::is_held(run.model_dir);
    const auto newest = store.newest_whole_step();
    if (newest > scored && (newest != tried || since_tried.seconds() > kRetrySeconds)) {
      auto checkpoint = store.load_newest({kOptimizerFile});
      if (checkpoint && checkpoint->step > scored) return open_checkpoint(std::move(*checkpoint));
      tried = newest;
      since_tried.lap();
    }
    if (is_last_look) return std::nullopt;
    if (waited.seconds() < config.continuous_eval_timeout) continue;
    throw IoError(concat("no checkpoint came in ", format_duration(waited.seconds()), " after step ",
                         std::max<std::int64_t>(scored, 0), " of ", config.train_steps),
                  run.model_dir, "check that the trainer is running, or raise trainer.continuous_eval_timeout");
  }
}

void evaluate(const RunContext& run, ConfigTree tree, const Backend& backend, Mode mode) {
  const auto held_out = open_shards(run, tree, /*training=*/false);
  const std::string& source = run.checkpoint.empty() ? run.model_dir : run.checkpoint;
  print_result("restoring or initializing model...");
  auto checkpoint = open_any_checkpoint(run.files, source, run.heartbeat.pulse());
  if (!checkpoint && mode != Mode::kEval) checkpoint = wait_for_checkpoint(run, -1, mode);
  if (!checkpoint) throw UserError("there is no checkpoint to evaluate", source, "train first, or check the path");
  while (checkpoint) {
    const Checkpoint scored{.step = checkpoint->record.step, .path = checkpoint->path};
    const bool is_last = mode == Mode::kEval || scored.step >= run.config.trainer.train_steps;
    {
      const Model model = restore_model(run, tree, backend, *checkpoint, Purpose::kRun);
      checkpoint.reset();
      Validation(run, *held_out, *model.task, model.record.class_names, mode)
          .run(model.weights, scored, /*write_results=*/is_last || mode == Mode::kFollowEval);
    }
    if (!is_last) checkpoint = wait_for_checkpoint(run, scored.step, mode);
  }
}

}  // namespace

void run_mode(const RunContext& run, const ConfigTree& tree, Mode mode) {
  const Backend backend = start_backend(run.config.runtime);
  make_task(tree, {}, backend);  // A wrong setting is reported before any data is read.

  if (trains(mode)) {
    train(run, tree, backend, mode);
  } else {
    evaluate(run, tree, backend, mode);
  }
}

}  // namespace headway
