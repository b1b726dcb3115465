#include "input/plain_parser.h"

#include <algorithm>

#include "base/text.h"
#include "input/raw_array.h"

namespace headway {
namespace {

using Kind = PlainFeature::Kind;

bool has_array(const PlainFeature& feature) { return feature.kind == Kind::kList || feature.kind == Kind::kRaw; }
std::string length_key(const std::string& key) { return key + "/length"; }

template <typename T>
void copy_list(const Example& example, const std::string& key, const PlainFeature& feature, std::span<const T> values,
               Batch& batch, std::int64_t row) {
  const std::int64_t room = feature.spec.elements();
  const std::int64_t each = feature.spec.shape.empty() ? 1 : room / feature.spec.shape[0];
  const std::int64_t count = std::ssize(values);
  if (feature.fill ? count > room || count % each != 0 : count != room) {
    const std::string groups = feature.fill && each > 1 ? concat(" in groups of ", each) : "";
    throw example.lacks(key, concat(feature.fill ? "at most " : "", count_of(room, "value"), groups));
  }
  const auto out = batch.row<T>(key, row);
  std::ranges::copy(values, out.begin());
  if (!feature.fill) return;
  std::ranges::fill(out.subspan(count), static_cast<T>(*feature.fill));
  batch.row<std::int64_t>(length_key(key), row)[0] = count / each;
}

}  // namespace

FieldSpecs PlainParser::fields() const {
  FieldSpecs specs;
  for (const auto& [key, feature] : schema_) {
    if (has_array(feature)) specs[key] = feature.spec;
    if (!feature.fill) continue;
    if (schema_.contains(length_key(key)))
      throw UserError(concat(length_key(key), " is both a feature and the length of one"), "features",
                      "leave one of them out");
    specs[length_key(key)] = {.type = ElementType::kInt64};
  }
  return specs;
}

std::int64_t PlainParser::working_bytes(const Example& example) const {
  constexpr std::int64_t kBytesPerKey = 192;
  std::int64_t bytes = 0;
  for (const auto& [key, feature] : schema_) {
    if (has_array(feature)) continue;
    bytes += kBytesPerKey;
    for (const std::string_view value : example.bytes(key))
      bytes += std::ssize(value) + std::int64_t{sizeof(std::string)};
  }
  return bytes;
}

void PlainParser::parse(const Sample& sample, Batch& batch, std::int64_t row) const {
  const Example& example = sample.example;
  PlainBytes strings;
  for (const auto& [key, feature] : schema_) {
    if (feature.kind == Kind::kBytes) {
      strings[key].emplace_back(example.required_bytes(key));
    } else if (feature.kind == Kind::kBytesList) {
      strings[key].assign(example.bytes(key).begin(), example.bytes(key).end());
    } else if (feature.kind == Kind::kRaw) {
      std::ranges::copy(std::as_bytes(std::span(raw_array(example, key, feature.spec, "dtype", "shape"))),
                        batch.row_bytes(key, row).begin());
    } else if (feature.spec.type == ElementType::kFloat32) {
      copy_list(example, key, feature, example.floats(key), batch, row);
    } else {
      copy_list(example, key, feature, example.integers(key), batch, row);
    }
  }
  if (strings.empty()) return;
  batch.notes[row].truth = std::move(strings);
  batch.notes[row].truth_bytes = working_bytes(example);
}

}  // namespace headway
