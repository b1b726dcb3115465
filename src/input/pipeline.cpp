#include "input/pipeline.h"

#include <algorithm>

#include "base/error.h"
#include "base/resources.h"
#include "base/text.h"

namespace headway {
namespace {

constexpr std::int64_t kMiB = 1 << 20;
constexpr std::int64_t kMaxReplacements = 64;

std::int64_t bytes_per_batch(const FieldSpecs& fields, std::int64_t batch_size) {
  std::int64_t bytes = 0;
  for (const auto& entry : fields) bytes += entry.second.bytes() * batch_size;
  return bytes;
}

std::int64_t choose_budget(std::int64_t asked, std::int64_t batch_bytes) {
  const std::int64_t memory = available_resources().memory_bytes;
  const std::int64_t batch_mib = (batch_bytes + kMiB - 1) / kMiB;
  if (batch_bytes > memory) {
    throw UserError(concat("one batch takes ", batch_mib, " MiB, and this process may use ", memory / kMiB),
                    "global_batch_size", "choose a smaller batch");
  }
  if (asked == 0) return std::max(2 * batch_bytes, std::min(memory / 8, 512 * kMiB));
  if (asked >= batch_bytes) return asked;
  throw UserError(concat("the input budget is below one batch, which takes ", batch_mib, " MiB"),
                  "runtime.input_memory_mb", concat("raise it to ", 2 * batch_mib, ", or choose a smaller batch"));
}

}  // namespace

Pipeline::Pipeline(const ShardSet& shards, const Parser& parser, const PipelineConfig& config)
    : shards_(shards),
      parser_(parser),
      config_(config),
      order_(config.seed, shards.record_count(), {}),
      fields_(parser.fields()),
      batch_bytes_(bytes_per_batch(fields_, config.batch_size)),
      budget_(choose_budget(config.budget_bytes, batch_bytes_), config.begin),
      next_sample_(config.begin),
      due_(config.begin) {
  threads_.resize(config.threads > 0 ? config.threads : available_resources().cores);
  for (auto& thread : threads_) thread = std::jthread([this] { work(); });
}

Pipeline::~Pipeline() {
  budget_.close();
  const std::scoped_lock lock(mutex_);
  closing_ = true;
}

Pipeline::Slot& Pipeline::slot_of(std::int64_t k) {
  const std::int64_t first = k - row_of(k);
  if (!slots_.contains(first)) slots_.emplace(first, Slot{.batch = Batch(fields_, config_.batch_size)});
  return slots_.at(first);
}

std::int64_t Pipeline::oldest_unfinished() const { return in_progress_.empty() ? next_sample_ : in_progress_.front(); }

void Pipeline::announce_change() {
  // Only the batch that is due may pass the limit: later ones can wait until it is handed over.
  budget_.set_oldest(std::min(oldest_unfinished(), due_ + config_.batch_size - 1));
  changed_.notify_all();
}

// A batch's first sample also pays for the batch.
bool Pipeline::reserve(std::int64_t k, std::int64_t bytes) {
  return budget_.acquire(k, bytes + (row_of(k) == 0 ? batch_bytes_ : 0));
}

void Pipeline::prepare(std::int64_t k, std::vector<LostRecord>& lost, std::optional<std::int64_t>& granted) {
  for (std::int64_t attempt = 0; attempt <= (config_.training ? kMaxReplacements : 0); ++attempt) {
    const std::int64_t record = attempt == 0 ? record_of(k) : order_.replacement(k, attempt - 1);
    bool is_guess = false;
    try {
      const auto [framed, repair] = shards_.read(record);
      is_guess = repair && !repair->is_proved();
      const std::string_view payload = payload_of(framed);
      const Example example(payload);
      if (!granted) {
        granted = std::ssize(payload) + parser_.working_bytes(example);
        if (!reserve(k, *granted)) return;
      }
      std::unique_lock lock(mutex_);
      Batch& batch = slot_of(k).batch;
      if (repair) batch.healed.emplace(record, *repair);
      lock.unlock();
      parser_.parse(example, order_.random(k), batch, row_of(k));
      batch.notes[row_of(k)].present = true;
      return;
    } catch (const DataError& error) {
      lost.push_back({.record = record, .what = error.what(), .where = shards_.describe(record)});
    } catch (Error& error) {
      if (!is_guess) {
        error.locate(shards_.describe(record));
        throw;
      }
      // A wrong repair must not end the run.
      lost.push_back({.record = record,
                      .what = concat("after a likely repair, ", error.what()),
                      .where = shards_.describe(record)});
    }
  }
  if (!config_.training) return;
  throw DataError(concat(lost.size(), " records in a row cannot be used: ", lost[0].what), lost[0].where,
                  "check the files with `headway records verify`, and copy or convert them again");
}

void Pipeline::work() {
  std::unique_lock lock(mutex_);
  while (!closing_ && next_sample_ < config_.end) {
    const std::int64_t k = next_sample_++;
    in_progress_.push_back(k);
    lock.unlock();

    std::vector<LostRecord> lost;
    std::optional<std::int64_t> granted;
    std::exception_ptr failure;
    try {
      prepare(k, lost, granted);
    } catch (...) {
      failure = std::current_exception();
    }
    if (granted) {
      budget_.release(*granted);
    } else if (!reserve(k, 0)) {
      return;
    }

    lock.lock();
    Slot& slot = slot_of(k);
    slot.batch.lost.insert(slot.batch.lost.end(), lost.begin(), lost.end());
    if (failure) slot.errors[k] = failure;
    std::erase(in_progress_, k);
    announce_change();
  }
}

std::optional<Batch> Pipeline::next(const Pulse& pulse) {
  std::unique_lock lock(mutex_);
  if (due_ >= config_.end) return std::nullopt;
  const std::int64_t end = std::min(due_ + config_.batch_size, config_.end);
  for (std::int64_t awaited = oldest_unfinished(); awaited < end; awaited = oldest_unfinished()) {
    pulse("waiting for input from " + shards_.describe(record_of(awaited)));
    changed_.wait(lock, [&] { return oldest_unfinished() != awaited; });
  }
  Slot slot = std::move(slots_.extract(due_).mapped());
  due_ += config_.batch_size;
  budget_.release(batch_bytes_);
  announce_change();
  if (!slot.errors.empty()) std::rethrow_exception(slot.errors.begin()->second);
  std::ranges::sort(slot.batch.lost, {}, &LostRecord::record);
  return std::move(slot.batch);
}

}  // namespace headway
