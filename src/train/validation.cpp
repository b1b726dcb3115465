#include "train/validation.h"

#include <algorithm>

#include "base/log.h"
#include "base/pack.h"
#include "formats/best_checkpoint.h"
#include "health/event_history.h"
#include "health/held_out.h"
#include "health/log_lines.h"
#include "input/batch_news.h"
#include "records/diagnosis.h"

namespace headway {

Validation::Validation(const RunContext& run, const ShardSet& shards, Task& task, const ClassNames& names, Mode mode)
    : run_(run),
      shards_(shards),
      task_(task),
      names_(names),
      mode_(mode),
      folder_(join_path(run.model_dir, run.config.trainer.validation_folder)),
      best_metric_(
          tag_of(run.config.trainer.best_metric.empty() ? task.metric_names()[0] : run.config.trainer.best_metric)),
      events_(run.files, folder_) {
  run.ranks.on_leader([&] { prepare(task); });
}

void Validation::prepare(Task& task) {
  const RunContext& run = run_;
  const auto require_known = [&](const std::string& metric, const std::string& key) {
    if (std::ranges::count(task.metric_names(), tag_of(metric), [&](const std::string& name) { return tag_of(name); }) >
        0)
      return;
    throw UserError("there is no metric named " + metric, key, "choose one of " + join(task.metric_names()));
  };
  require_known(best_metric_, "trainer.best_checkpoint_eval_metric");
  run.heartbeat.phase("preparing the evaluation");
  if (const auto& rule = run.config.health.early_stop) {
    require_known(rule->metric, "--early_stop");
    EventHistory earlier(run.files, folder_);
    earlier.update(event_files_in(run.files, folder_));
    watched_ = earlier.history().held_out[tag_of(rule->metric)];
  }
  task.prepare_evaluation(run.files);
  Pipeline pipeline(shards_, task.eval_parser(), pipeline_config(1));
  if (const auto first = pipeline.next(run.heartbeat.pulse())) task.check_scorable(*first);
}

PipelineConfig Validation::pipeline_config(std::int64_t samples) const {
  const std::int64_t ranks = run_.ranks.size();
  return {.training = false,
          .end = samples,
          .batch_size = (run_.config.validation_data.batch_size + ranks - 1) / ranks,
          .threads = run_.config.input.threads,
          .budget_bytes = run_.config.input.budget_bytes,
          .halvings = run_.config.input.halvings,
          .rank = run_.ranks.rank(),
          .ranks = ranks};
}

std::string Validation::tag_of(const std::string& metric) const {
  return run_.config.trainer.logs_as_detection_api ? api_tag(metric) : metric;
}

std::optional<Reason> Validation::reason_to_stop(std::int64_t step) const {
  const auto& rule = run_.config.health.early_stop;
  if (!rule) return std::nullopt;
  return reason_to_stop_early(
      *rule, watched_.finite(step),
      tag_of(rule->metric) == best_metric_ ? run_.config.trainer.best_is_highest : is_higher_better(rule->metric));
}

std::int64_t Validation::sample_count() const {
  const std::int64_t steps = run_.config.trainer.validation_steps;
  return steps < 0 ? shards_.record_count()
                   : std::min(shards_.record_count(), steps * run_.config.validation_data.batch_size);
}

void Validation::offer_as_best(const Checkpoint& checkpoint, double value) const {
  const TrainerConfig& config = run_.config.trainer;
  const BestCheckpoint offered{
      .step = checkpoint.step,
      .value = value,
      .metric = best_metric_,
      .data = concat(count_of(sample_count(), "record"), " from ", count_of(shards_.bytes(), "byte")),
      .is_highest = config.best_is_highest,
      .folder = config.validation_folder};
  BestCheckpoint best = read_best(run_.files, run_.model_dir).value_or(BestCheckpoint());
  const bool comparable = best.metric == offered.metric && best.data == offered.data;
  // A side evaluation on other data must not cost the run its best checkpoint.
  if (!comparable && !best.metric.empty() && !trains(mode_)) return;
  CheckpointStore store(run_.files, run_.model_dir, run_.heartbeat.pulse());
  const bool better = !comparable || (config.best_is_highest ? value > best.value : value < best.value);
  if (better && !store.is_whole(checkpoint.path)) return;  // A trainer pruned it during the evaluation.
  if (better) best = offered;
  best.last_step = checkpoint.step;
  write_best(run_.files, run_.model_dir, best);
  if (!better || config.best_export_folder.empty()) return;
  CheckpointStore exported(run_.files, join_path(run_.model_dir, config.best_export_folder), run_.heartbeat.pulse());
  exported.save(store.load(checkpoint.path));
  exported.prune(checkpoint.step, 1, {});
}

Validation::Findings Validation::go_through(const Weights& weights, Evaluator& evaluator) const {
  const Replicas& ranks = run_.ranks;
  const PipelineConfig config = pipeline_config(sample_count());
  Pipeline pipeline(shards_, task_.eval_parser(), config);
  Findings found;
  const auto measure_next = [&](std::int64_t first) -> std::string {
    const auto batch = pipeline.next(run_.heartbeat.pulse());
    stop_if_signalled();
    if (!batch) return "";
    run_.heartbeat.phase(concat("evaluating sample ", first + 1, " of ", config.end));
    BatchNews news;
    news.add(*batch, names_);
    return pack(std::pair(news.take(), evaluator.measure(weights, *batch)));
  };
  const auto add = [&](std::string packed) {
    auto [packed_news, measured] = unpack<std::pair<std::string, std::string>>(std::move(packed));
    Batch news = BatchNews::read(packed_news);
    for (const SampleNotes& notes : news.notes) {
      located(shards_.describe(notes.record), [&] { task_.check_names(names_, notes.class_names); });
      for (const std::string& object : notes.left_out)
        found.left_out.add(concat(shards_.describe(notes.record), ", ", object));
    }
    found.lost.insert(found.lost.end(), news.lost.begin(), news.lost.end());
    found.healed.merge(news.healed);
    evaluator.add(std::move(measured));
  };
  for (std::int64_t first = 0; first < config.end; first += config.batch_size * ranks.size(), ++found.batches) {
    std::string own;
    ranks.together([&] { own = measure_next(first); });
    std::vector<std::string> all = ranks.gather(std::move(own));
    std::erase(all, "");
    ranks.on_leader([&] {
      for (std::string& packed : all) add(std::move(packed));
    });
  }
  return found;
}

void Validation::run(const Weights& weights, const Checkpoint& checkpoint, bool write_results,
                     const std::function<void()>& await_save) {
  const TrainerConfig& config = run_.config.trainer;
  if (!config.logs_as_detection_api) print_result(eval_start_line(checkpoint.step, config.validation_steps));
  const Stopwatch clock;
  const auto evaluator = task_.start_evaluation(names_);
  Findings found = go_through(weights, *evaluator);
  const double seconds = clock.seconds();
  await_save();
  run_.ranks.on_leader([&] { publish(*evaluator, found, checkpoint, write_results, seconds); });
}

void Validation::publish(const Evaluator& evaluator, Findings& found, const Checkpoint& checkpoint, bool write_results,
                         double seconds) {
  const Stopwatch scoring;
  const std::int64_t steps = run_.config.trainer.validation_steps;
  const bool as_api = run_.config.trainer.logs_as_detection_api;
  auto& [batches, lost, healed, left_out] = found;
  const double steps_per_second = static_cast<double>(batches) / seconds;
  if (std::ssize(lost) == sample_count()) {
    throw DataError("no validation record can be used: " + lost[0].what, lost[0].where,
                    "copy or convert the files again");
  }

  run_.heartbeat.phase("scoring");
  Scalars output = evaluator.scores();
  if (!as_api) output["steps_per_second"] = steps_per_second;
  if (as_api) output = with_api_tags(output);
  left_out.warn("object", "left out of the scores");
  if (!healed.empty()) {
    const auto& [record, repair] = *healed.begin();
    log_warning(concat("the evaluation healed ", count_of(std::ssize(healed), "record"), " in memory; the first is ",
                       shards_.describe(record), " (", repair.describe(), ")",
                       repair.method == Repair::Method::kReread ? concat(". ", kSuspectMemory) : ""));
  }
  if (!lost.empty()) {
    output["lost_records"] = static_cast<double>(lost.size());
    log_warning(concat("the scores leave out ", count_of(std::ssize(lost), "record"), "; the first is ", lost[0].where,
                       ": ", lost[0].what));
  }
  seconds += scoring.seconds();
  print_result(as_api ? api_eval_lines(checkpoint.step, output)
                      : eval_line(checkpoint.step, steps, steps_per_second, seconds, output));
  events_.write(checkpoint.step, output, evaluator.pictures());
  if (const auto& rule = run_.config.health.early_stop) watched_.add(checkpoint.step, output.at(tag_of(rule->metric)));
  output.erase("steps_per_second");
  run_.heartbeat.evaluated(checkpoint.step, output, seconds);
  try {
    evaluator.report(run_.files, folder_, checkpoint.step);
    if (run_.checkpoint.empty()) offer_as_best(checkpoint, output.at(best_metric_));
    if (write_results || reason_to_stop(checkpoint.step))
      log_info("wrote the predictions to " + evaluator.write_results(run_.files, folder_));
  } catch (const Error& error) {
    log_warning(concat("the scores stand, but a file that goes with them is missing: ", error.what(), " (",
                       error.where(), ")"));
  }
}

}  // namespace headway
