#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "records/parity_layout.h"

namespace headway {

// A shard as it was when its parity was written. A block that cannot be restored reads as it is now.
class RestoredFile final : public ReadableFile {
 public:
  RestoredFile(std::shared_ptr<const ReadableFile> shard, std::unique_ptr<ReadableFile> sidecar,
               const ParityLayout& layout)
      : shard_(std::move(shard)), sidecar_(std::move(sidecar)), layout_(layout), adder_(layout) {}

  [[nodiscard]] std::int64_t size() const override { return layout_.shard_bytes; }
  std::size_t read(std::int64_t offset, std::span<char> out) const override;

  // False if the shard was replaced: its intact records, sampled all over, are not those that were protected.
  [[nodiscard]] bool is_of_this_shard() const;
  [[nodiscard]] bool sidecar_is_whole() const;

 private:
  using Table = std::vector<std::uint32_t>;  // Empty if it is damaged.

  // False unless every block was proved.
  bool read_proved(std::int64_t offset, std::span<char> out) const;
  [[nodiscard]] Table read_table(std::int64_t offset) const;
  [[nodiscard]] const Table& table_of(std::int64_t stripe) const;
  [[nodiscard]] std::string read_parity(std::int64_t stripe) const;
  [[nodiscard]] bool parity_holds(std::string_view parity, const Table& table, std::int64_t row) const;
  // Fills `bytes`, and says whether they have the block's CRC.
  bool read_block(std::int64_t block, std::string& bytes) const;
  // The damaged blocks of a stripe, by number. Empty unless all can be restored.
  [[nodiscard]] std::map<std::int64_t, std::string> restore_stripe(std::int64_t stripe) const;

  std::shared_ptr<const ReadableFile> shard_;
  std::unique_ptr<ReadableFile> sidecar_;
  ParityLayout layout_;
  ParityAdder adder_;
  mutable std::mutex mutex_;
  mutable std::map<std::int64_t, Table> tables_;
  mutable std::map<std::int64_t, std::string> restored_;
  mutable std::set<std::int64_t> hopeless_stripes_;
};

}  // namespace headway
