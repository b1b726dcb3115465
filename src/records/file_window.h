#pragma once

#include "records/tfrecord.h"
#include "storage/file_system.h"

namespace headway {

// Looks at a TFRecord file through one buffer, so that no length in the file decides how much memory is taken.
// Borrows the file. Use from one thread at a time.
class FileWindow {
 public:
  static constexpr std::int64_t kForHeaders = 4096;
  static constexpr std::int64_t kForStreaming = 256 << 10;  // It stays in the processor's cache.

  // A window for more than headers is widened to what is worth a request.
  FileWindow(const ReadableFile& file, std::int64_t capacity)
      : file_(file), capacity_(capacity > kForHeaders ? std::max(capacity, file.request_bytes()) : capacity) {}

  [[nodiscard]] std::int64_t file_size() const { return file_.size(); }
  // What the buffer holds from `offset` on: at least `count` bytes, unless the file ends. Valid until the next call.
  std::string_view at(std::int64_t offset, std::int64_t count);
  // Short if the file ends.
  std::string copy(Extent bytes);
  // `before` is the CRC of the bytes that these follow.
  std::uint32_t crc(Extent bytes, std::uint32_t before = 0);

  // Of the record whose header is at `offset`, if that header's checksum holds. It may lie beyond the file.
  std::optional<std::int64_t> record_end(std::int64_t offset);
  // The checksum that ends at `end`.
  std::uint32_t footer(std::int64_t end);
  bool payload_holds(Extent record);
  // The first offset in `starts` that has a header, with a length below 2^32.
  std::optional<std::int64_t> find_header(Extent starts);

 private:
  const ReadableFile& file_;
  std::int64_t capacity_;
  std::string buffer_;
  std::size_t skipped_ = 0;  // At the buffer's start.
  Extent held_;
};

}  // namespace headway
