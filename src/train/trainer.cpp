#include "train/trainer.h"

#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/text.h"
#include "formats/best_checkpoint.h"
#include "health/log_lines.h"
#include "input/pipeline.h"

namespace headway {
namespace {

bool is_due(std::int64_t step, std::int64_t interval) { return interval > 0 && step % interval == 0; }

}  // namespace

Trainer::Trainer(const RunContext& run, const Backend& backend, const ShardSet& shards, Model& model,
                 const OpenCheckpoint* resumed, std::string params)
    : run_(run),
      config_(run.config.trainer),
      backend_(backend),
      shards_(shards),
      model_(model),
      params_(std::move(params)),
      optimizer_(run.config.optimizer, model.task->layout(), model.weights),
      store_(run.files, run.model_dir, run.heartbeat.pulse()),
      events_(run.files, join_path(run.model_dir, "train")),
      guard_(model.record, config_.loss_upper_bound, model.task->loss_scales().l2_weight_decay),
      summarized_step_(model.record.step),
      cache_(run.config.input.cache_bytes),
      ledger_(run.files, run.model_dir, shards, run.config.health.max_lost_fraction, run.heartbeat.pulse()) {
  if (run.config.average) average_.emplace(*run.config.average, model.task->layout(), model.weights, model.record.step);
  if (config_.parts_per_step > 1) {
    log_info(concat("each step adds up the gradients of ", config_.parts_per_step, " parts of ",
                    count_of(run.config.train_data.batch_size / config_.parts_per_step, "sample"),
                    ", and batch norm sees one part at a time"));
  }
  if (resumed != nullptr) located(resumed->path, [&] { restore(*resumed); });
}

void Trainer::restore(const OpenCheckpoint& checkpoint) {
  saved_ = {.step = checkpoint.record.step, .path = checkpoint.path};
  const std::int64_t missing = restore_by_name(optimizer_.slots(), checkpoint.slots);
  if (missing > 0)
    log_warning(concat("the checkpoint lacks ", missing, " tensors of this optimiser's state, which start at zero"));
  if (average_ && restore_by_name(average_->averages(), checkpoint.averages) > 0) {
    log_warning("the checkpoint lacks averages of the weights, so they start here");
  }
}

const Weights& Trainer::scored_weights() const {
  return average_ && run_.config.scores_averages() && model_.record.step > 0 ? average_->weights() : model_.weights;
}

Checkpoint Trainer::train_until(std::int64_t step, const std::function<bool(double)>& pauses) {
  const RunRecord& record = model_.record;
  const DataConfig& data = run_.config.train_data;
  Pipeline pipeline(shards_, model_.task->train_parser(),
                    {.begin = record.next_sample,
                     .end = record.next_sample + std::max<std::int64_t>(step - record.step, 0) * data.batch_size,
                     .batch_size = data.batch_size / config_.parts_per_step,
                     .seed = data.seed,
                     .threads = run_.config.input.threads,
                     .budget_bytes = run_.config.input.budget_bytes,
                     .halvings = run_.config.input.halvings,
                     .cache = run_.config.input.cache_bytes > 0 ? &cache_ : nullptr});
  if (record.step < step && !config_.logs_as_detection_api) print_result(train_start_line(record.step, step));
  while (record.step < step) {
    const Stopwatch clock;
    double waited = 0;
    try {
      waited = take_step(pipeline);
    } catch (const Error&) {
      if (record.step > 0) save();
      run_.heartbeat.phase("stopping");  // A read that hangs would hold up the end of the pipeline.
      throw;
    }
    const bool reports = is_due(record.step, config_.steps_per_loop) || record.step == step;
    if (reports || guard_.is_due()) review();
    const double seconds = clock.seconds();
    metered_seconds_ += seconds;
    run_.heartbeat.stepped(record.step, seconds, waited);
    if (reports) report();
    if (reports && pauses(seconds)) break;
    // The next step's time counts too, so that the gap stays under the limit.
    if (is_due(record.step, config_.checkpoint_interval) ||
        since_save_.seconds() + seconds >= config_.checkpoint_seconds)
      save();
  }
  save();
  return saved_;
}

Batch Trainer::next_batch(Pipeline& pipeline) {
  using std::chrono::milliseconds;
  stop_if_signalled();
  std::optional<std::int64_t> named;
  for (auto awaited = pipeline.wait(milliseconds(0)); awaited; awaited = pipeline.wait(milliseconds(100))) {
    stop_if_signalled();
    if (std::exchange(named, awaited) != awaited)
      run_.heartbeat.phase("waiting for input from " + shards_.describe(*awaited));
  }
  std::optional<Batch> batch = pipeline.next(no_pulse);
  if (!batch) throw std::logic_error("the input ended before the last step");
  return std::move(*batch);
}

// A signal or a fault in the input throws, and leaves the model as it was before the step.
double Trainer::take_step(Pipeline& pipeline) {
  RunRecord& record = model_.record;
  TrainStep step(*model_.task, model_.weights, optimizer_, backend_.form, config_.parts_per_step);
  std::vector<std::int64_t> records;
  double waited = 0;
  for (std::int64_t part = 0; part < config_.parts_per_step; ++part) {
    const Stopwatch waiting;
    const Batch batch = next_batch(pipeline);
    waited += waiting.seconds();
    ledger_.add(batch, record.step);
    for (const SampleNotes& notes : batch.notes) {
      located(shards_.describe(notes.record), [&] { model_.task->check_names(record.class_names, notes.class_names); });
      record.class_names.insert(notes.class_names.begin(), notes.class_names.end());
      records.push_back(notes.record);
    }
    run_.heartbeat.phase(has_stepped_ ? "computing a step" : "compiling and computing the first step");
    step.add(backend_.upload(batch), record.step);
  }
  const StepResult result = step.finish(record.step, run_.config.schedule(record.step));
  has_stepped_ = true;
  ++record.step;
  record.next_sample += run_.config.train_data.batch_size;
  if (average_) average_->update(record.step, result.gate);
  meter_.add(result);
  guard_.add(result, std::move(records));
  return waited;
}

void Trainer::review() {
  constexpr std::int64_t kMostWarnings = 20;
  guard_.review([&](const Guard::Withheld& step) {
    const std::string message = concat("a step was withheld, as its loss or gradient was not finite; its batch had ",
                                       shards_.describe(step.records));
    if (model_.record.guard.withheld_steps < kMostWarnings)
      log_warning(concat("at step ", grouped(step.step), " ", message));
    run_.heartbeat.incident({.step = step.step, .code = "non_finite_step", .message = message});
  });
}

void Trainer::report() {
  const std::int64_t step = model_.record.step;
  const double steps_per_second = static_cast<double>(meter_.steps()) / metered_seconds_;
  Scalars output = meter_.means();
  if (!output.empty()) output["training_loss"] = output.at("total_loss");
  if (const std::int64_t withheld = model_.record.guard.withheld_steps; withheld > 0)
    output["withheld_steps"] = static_cast<double>(withheld);
  output["learning_rate"] = run_.config.schedule(step);
  output.merge(ledger_.counts());
  const bool as_api = config_.logs_as_detection_api;
  if (as_api) output = with_api_tags(output);
  print_result(as_api ? api_train_lines(step, 1 / steps_per_second, output)
                      : train_line(step, steps_per_second, output));
  run_.heartbeat.trained(step, output);

  const std::int64_t interval = config_.summary_interval;
  if (interval > 0 && (step / interval > summarized_step_ / interval || step == config_.train_steps)) {
    output[as_api ? "steps_per_sec" : "steps_per_second"] = steps_per_second;
    events_.write(step, output);
    summarized_step_ = step;
  }
  meter_ = {};
  metered_seconds_ = 0;
}

void Trainer::save() {
  const RunRecord& record = model_.record;
  if (record.step == saved_.step) return;
  run_.heartbeat.phase("saving a checkpoint");
  review();
  const Stopwatch clock;
  guard_.approve_saving(kernel_squares(model_.task->layout(), model_.weights), model_.weights,
                        /*is_last=*/record.step >= config_.train_steps);
  Checkpoint checkpoint{.step = record.step};
  checkpoint.files[kModelFile] =
      serialize_tensors(name_weights(model_.task->layout(), model_.weights), model_.task->traits());
  if (average_ && record.step > 0) checkpoint.files[kAverageFile] = serialize_tensors(average_->averages(), {});
  checkpoint.files[kOptimizerFile] = serialize_tensors(optimizer_.slots(), {});
  checkpoint.files[kParamsFile] = params_;
  checkpoint.files[kStateFile] = serialize_run_record(record);
  saved_ = {.step = record.step, .path = store_.save(checkpoint)};
  print_result(concat("saved checkpoint to ", saved_.path, "."));
  const auto best = read_best(run_.files, run_.model_dir);
  store_.prune(record.step, config_.max_to_keep, {record.guard.last_good_step, best ? best->step : record.step});
  run_.heartbeat.saved(clock.seconds());
  since_save_.lap();
}

}  // namespace headway
