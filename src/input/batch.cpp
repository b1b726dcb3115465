#include "input/batch.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "input/buffer_pool.h"

namespace headway {

std::int64_t FieldSpec::elements() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Batch::Batch(const FieldSpecs& specs, std::int64_t size, BufferPool& pool) : notes(size) {
  for (const auto& [name, spec] : specs) fields_[name] = {.spec = spec, .data = pool.take(name, spec.bytes() * size)};
}

Batch::Batch(const FieldSpecs& specs, std::int64_t size) : Batch(specs, size, *std::make_shared<BufferPool>()) {
  for (std::int64_t index = 0; index < size; ++index) clear_row(index);
}

std::span<std::byte> Batch::row_bytes(const std::string& name, std::int64_t index) const {
  const Field& field = fields_.at(name);
  return {field.data.get() + index * field.spec.bytes(), static_cast<std::size_t>(field.spec.bytes())};
}

void Batch::clear_row(std::int64_t index) {
  for (const auto& entry : fields_) std::ranges::fill(row_bytes(entry.first, index), std::byte());
  notes[index] = {};
}

void Batch::drop_absent_rows() {
  std::int64_t kept = 0;
  for (std::int64_t index = 0; index < size(); ++index) {
    if (!notes[index].present || kept++ == index) continue;
    for (const auto& entry : fields_)
      std::ranges::copy(row_bytes(entry.first, index), row_bytes(entry.first, kept - 1).begin());
  }
  std::erase_if(notes, [](const SampleNotes& row) { return !row.present; });
}

}  // namespace headway
