#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "media/image.h"

namespace headway {

// Records and their decoded images, by record number. It fills up and then stays as it is: each epoch reads every
// record once, so replacing one by another would gain nothing. Samples are the same with and without it. Thread-safe.
class SampleCache {
 public:
  explicit SampleCache(std::int64_t limit_bytes) : room_(limit_bytes) {}

  // Null if it is not held.
  std::shared_ptr<const std::string> find_record(std::int64_t record);
  void offer_record(std::int64_t record, const std::shared_ptr<const std::string>& framed);
  // As decode_part(), for the one image of that record.
  std::shared_ptr<const ImagePart> decode(std::int64_t record, std::string_view encoded, const Decoding& decoding);

 private:
  struct Entry {
    std::shared_ptr<const std::string> framed;
    std::shared_ptr<const ImagePart> image;
    std::int64_t shrink = 0;  // 0 until room is set aside for the image.
  };

  std::mutex mutex_;
  std::int64_t room_;
  std::unordered_map<std::int64_t, Entry> entries_;
};

}  // namespace headway
