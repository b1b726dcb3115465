#include "input/experiment_input.h"

#include "base/text.h"
#include "config/experiments.h"
#include "formats/audio_record.h"
#include "input/denoising_parser.h"
#include "input/maskrcnn_parser.h"
#include "input/regression_parser.h"
#include "input/sample_order.h"

namespace headway {

void sample_records(const ShardSet& shards, std::int64_t count, const Pulse& pulse,
                    const std::function<void(const Example&)>& visit) {
  constexpr std::int64_t kMostLost = 1000;
  const SampleOrder order(0, shards.record_count(), {});
  std::optional<DataError> first_loss;
  std::int64_t seen = 0;
  for (std::int64_t k = 0; seen < count && k < std::min(shards.record_count(), count + kMostLost); ++k) {
    // The shuffled order, with record 0 and the one that comes first changing places.
    const std::int64_t shuffled = order.record(k);
    const std::int64_t record = k == 0 ? 0 : shuffled + (shuffled == 0 ? order.record(0) : 0);
    pulse("reading " + shards.describe(record));
    try {
      located(shards.describe(record), [&] {
        const Shard::Record read = shards.read(record);
        if (read.repair && !read.repair->is_proved()) throw DataError("its repair is only likely");
        visit(Example(payload_of(read.framed)));
      });
      ++seen;
    } catch (const DataError& error) {
      if (!first_loss) first_loss = error;
    }
  }
  if (seen > 0 || !first_loss) return;
  throw DataError(concat("no record can be used: ", first_loss->what()), first_loss->where(),
                  "copy or convert the files again");
}

void complete_from_records(ConfigTree& tree, bool training, const ShardSet& shards, const Pulse& pulse) {
  if (family_of(tree.experiment()) != Family::kAudioDenoising) return;
  const std::int64_t unstored_rate = read_denoising_config(tree).unstored_rate;
  const auto complete = [&](const std::string& key, std::int64_t value) {
    if (tree.at(key).value.is_null())
      tree.apply({{.key = key, .value = {.scalar = std::to_string(value)}, .origin = "the first record"}});
  };
  sample_records(shards, 1, pulse, [&](const Example& example) {
    complete(data_key(training) + ".segment_samples", std::ssize(audio_channels(example, "noisy")[0]));
    complete("task.model.sample_rate", unstored_rate > 0 ? unstored_rate : audio_rate(example, 0));
  });
}

std::unique_ptr<Parser> make_parser(const ConfigTree& tree, bool training) {
  const Family family = family_of(tree.experiment());
  if (family == Family::kImageRegression)
    return std::make_unique<RegressionParser>(read_regression_config(tree), training);
  if (family == Family::kAudioDenoising)
    return std::make_unique<DenoisingParser>(read_denoising_config(tree), training);
  if (training) return std::make_unique<MaskRcnnTrainParser>(read_maskrcnn_config(tree));
  return std::make_unique<MaskRcnnEvalParser>(read_maskrcnn_config(tree));
}

}  // namespace headway
