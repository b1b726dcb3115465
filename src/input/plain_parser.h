#pragma once

#include "input/parser.h"

namespace headway {

struct PlainFeature {
  enum class Kind : std::uint8_t {
    kList,       // A float or int64 list, as the spec's type says.
    kRaw,        // One byte string that holds the array.
    kBytes,      // One byte string, kept as it is. This and the next have no spec.
    kBytesList,  // Any number of them.
  };
  Kind kind = Kind::kList;
  FieldSpec spec;
  // For a list that may be short or absent. The field "<key>/length" then counts its first dimension.
  std::optional<double> fill;
};
using PlainSchema = std::map<std::string, PlainFeature>;

// SampleNotes::truth: the byte strings, by key.
using PlainBytes = std::map<std::string, std::vector<std::string>>;

// Gives features as they are stored.
class PlainParser final : public Parser {
 public:
  explicit PlainParser(PlainSchema schema) : schema_(std::move(schema)) {}
  [[nodiscard]] FieldSpecs fields() const override;
  [[nodiscard]] std::int64_t working_bytes(const Example& example) const override;
  void parse(const Sample& sample, Batch& batch, std::int64_t row) const override;

 private:
  PlainSchema schema_;
};

}  // namespace headway
