#include "convert/shard_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/log.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/resources.h"
#include "base/text.h"
#include "records/examine.h"

namespace headway {
namespace {

void warn_of_other_shards(FileSystem& files, const std::string& prefix, const std::string& suffix) {
  const std::string start = base_name(prefix) + "-00000-of-";
  for (const std::string& name : files.list(std::filesystem::path(prefix).parent_path())) {
    if (!name.starts_with(start) || name.ends_with(suffix)) continue;
    log_warning(concat("the folder also holds an older set of shards (", name, "), which ", prefix,
                       "* would match too: remove it, or use the pattern ", prefix, "-*", suffix));
  }
}

void write_sidecars(FileSystem& files, const std::string& path, RecordIndex& index, bool with_parity) {
  files.remove(sidecar_path(path, ".parity"));  // It was that of the file that this one replaced.
  InflateCache unused(files, {});
  const Shard shard(files, path, unused, {});
  index.stamp = shard.stamp();
  store_index(files, path, index);
  if (with_parity) protect(shard, ParityLayout::kDefaultPercent, /*as_it_is=*/true);
}

}  // namespace

Converted write_shards(FileSystem& files, const ShardPlan& plan, std::int64_t records,
                       const std::function<std::string(std::int64_t)>& make_record) {
  if (base_name(plan.prefix).empty()) {
    throw UserError("--output must end in the start of a file name", plan.prefix,
                    "try " + join_path(plan.prefix, "train"));
  }
  const std::int64_t shards = plan.shards > 0 ? plan.shards : std::clamp<std::int64_t>((records + 999) / 1000, 1, 1024);
  const std::string suffix = fmt::format("-of-{:05}.tfrecord", shards);
  // Records are made a round at a time, which bounds memory and keeps the output the same for any thread count.
  constexpr std::int64_t kRoundBytes = 128 << 20;
  const std::int64_t round =
      std::clamp<std::int64_t>(kRoundBytes / (plan.largest_record + 1), 1, 16 * available_resources().cores);

  Converted converted{.records = records};
  std::vector<std::unique_ptr<StagedFile>> staged;
  std::vector<RecordIndex> indexes(shards);
  ProgressBar progress("writing record", records);
  for (std::int64_t shard = 0; shard < shards; ++shard) {
    converted.files.push_back(fmt::format("{}-{:05}{}", plan.prefix, shard, suffix));
    StagedFile& file = *staged.emplace_back(files.stage(converted.files.back()));
    const std::int64_t count = (records - shard + shards - 1) / shards;
    for (std::int64_t first = 0; first < count; first += round) {
      std::vector<std::string> framed(std::min(round, count - first));
      parallel_for(std::ssize(framed), [&](std::int64_t i) {
        framed[i] = frame_record(make_record((first + i) * shards + shard));
        progress.advance();
      });
      for (const std::string& record : framed) {
        file.append(record);
        indexes[shard].offsets.push_back(indexes[shard].size);
        indexes[shard].size += std::ssize(record);
      }
    }
    file.finish();
  }
  for (const auto& file : staged) file->publish();
  parallel_for(
      shards, [&](std::int64_t shard) { write_sidecars(files, converted.files[shard], indexes[shard], plan.protect); });
  warn_of_other_shards(files, plan.prefix, suffix);
  return converted;
}

}  // namespace headway
