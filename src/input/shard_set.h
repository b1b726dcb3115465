#pragma once

#include "base/error.h"
#include "config/run_config.h"
#include "records/shard.h"

namespace headway {

// Says what is wrong with a stretch in which no record's bounds are known.
DataError gap_error(const Shard& shard, const Stretch& gap);

// The records of a list of files, numbered from 0 in the list's order. A read that fails is tried again a few times.
class ShardSet {
 public:
  struct File {
    std::unique_ptr<Shard> shard;
    RecordIndex index;
    std::int64_t padded = 0;  // Lost records that hold their numbers.

    [[nodiscard]] const std::string& path() const { return shard->path(); }
  };
  struct Place {
    const File& file;
    std::int64_t record;  // In that file.
  };

  // Expands the patterns, and indexes the files in parallel unless they have an index. Throws UserError if they hold no
  // records.
  ShardSet(FileSystem& files, const DataConfig& data, const Pulse& pulse);

  [[nodiscard]] const std::vector<File>& files() const { return files_; }
  [[nodiscard]] std::int64_t record_count() const { return ends_.back(); }
  // Gives each file at least the count that it had earlier, so that damage since then renumbers nothing.
  void restore_counts(const std::vector<std::int64_t>& counts);
  // Warns of each gap. Throws DataError if they are over `max_fraction` of all bytes.
  void report_gaps(double max_fraction) const;

  // Heals it if need be. Throws DataError for a lost record. Thread-safe.
  [[nodiscard]] Shard::Record read(std::int64_t record) const;
  // With its framing.
  [[nodiscard]] std::int64_t size_of(std::int64_t record) const;
  [[nodiscard]] Place find(std::int64_t record) const;
  [[nodiscard]] std::int64_t first_record_of(std::size_t file) const {
    return ends_[file] - files_[file].index.records();
  }
  // "train-00001.tfrecord, record 7 at byte 1024".
  [[nodiscard]] std::string describe(std::int64_t record) const;
  // "train-0: records 7, 12; train-1: record 3".
  [[nodiscard]] std::string describe(const std::vector<std::int64_t>& records) const;

 private:
  void number_records();

  std::vector<File> files_;
  std::vector<std::int64_t> ends_;
};

}  // namespace headway
