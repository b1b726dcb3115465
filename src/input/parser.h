#pragma once

#include <cstdint>

#include "base/random.h"
#include "input/batch.h"
#include "input/sample_cache.h"
#include "records/example.h"

namespace headway {

// What a parser works from. Outside a pipeline the first two are enough.
struct Sample {
  const Example& example;
  Random random{0};
  StageClock* clock = nullptr;
  SampleCache* cache = nullptr;
  std::int64_t record = 0;

  void begin(Stage stage) const {
    if (clock != nullptr) clock->begin(stage);
  }
  // For one image of each record.
  [[nodiscard]] std::shared_ptr<const ImagePart> decode(std::string_view encoded, const Decoding& decoding) const {
    begin(Stage::kDecode);
    return cache != nullptr ? cache->decode(record, encoded, decoding)
                            : std::make_shared<ImagePart>(decode_part(encoded, decoding));
  }
};

// Turns records into rows of a batch, from many threads at once. A DataError means that the record is lost. A UserError
// means that the data does not suit the job, and ends the run.
class Parser {
 public:
  virtual ~Parser() = default;
  [[nodiscard]] virtual FieldSpecs fields() const = 0;
  // The most memory that parse() takes while it runs.
  [[nodiscard]] virtual std::int64_t working_bytes(const Example& example) const = 0;
  // Writes every element of the row, which holds anything before.
  virtual void parse(const Sample& sample, Batch& batch, std::int64_t row) const = 0;
};

}  // namespace headway
