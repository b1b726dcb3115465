#pragma once

#include <any>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "base/element_type.h"
#include "formats/coco.h"
#include "input/stages.h"
#include "records/repair.h"

namespace headway {

class BufferPool;

// One named array of a sample. The batch's dimension comes in front of `shape`.
struct FieldSpec {
  ElementType type;
  std::vector<std::int64_t> shape;

  [[nodiscard]] std::int64_t elements() const;
  [[nodiscard]] std::int64_t bytes() const { return elements() * element_bytes(type); }
};
using FieldSpecs = std::map<std::string, FieldSpec>;

inline FieldSpec floats(std::vector<std::int64_t> shape) {
  return {.type = ElementType::kFloat32, .shape = std::move(shape)};
}

// What is known about a sample besides its arrays.
struct SampleNotes {
  bool present = false;      // False for padding, and for a record that evaluation lost. Such rows are zeros.
  std::int64_t record = -1;  // Its number in the shards.
  ClassNames class_names;
  std::vector<std::string> left_out;  // Each object that the parser passed over, and why.
  std::any truth;                     // The parser's own type.
  std::int64_t truth_bytes = 0;       // Its memory, if that can be large.
};

struct LostRecord {
  std::int64_t record;
  std::string what, where;
};

// Named, typed host buffers of a fixed shape. Threads may fill different rows at once.
class Batch {
 public:
  struct Field {
    FieldSpec spec;
    std::shared_ptr<std::byte> data;
  };

  // The rows start as zeros.
  Batch(const FieldSpecs& specs, std::int64_t size);
  // The rows hold anything.
  Batch(const FieldSpecs& specs, std::int64_t size, BufferPool& pool);

  [[nodiscard]] std::int64_t size() const { return std::ssize(notes); }
  [[nodiscard]] const std::map<std::string, Field>& fields() const { return fields_; }

  [[nodiscard]] std::span<std::byte> row_bytes(const std::string& name, std::int64_t index) const;
  template <typename T>
  [[nodiscard]] std::span<T> row(const std::string& name, std::int64_t index) const {
    if (!visit_element_type(fields_.at(name).spec.type,
                            []<typename Stored>(Stored) { return std::is_same_v<T, Stored>; })) {
      throw std::logic_error("wrong element type for " + name);
    }
    const auto bytes = row_bytes(name, index);
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  void clear_row(std::int64_t index);
  // Moves the rows that are present to the front, and makes them the whole batch.
  void drop_absent_rows();

  std::vector<SampleNotes> notes;  // One for each row.
  std::vector<LostRecord> lost;
  std::multimap<std::int64_t, Repair> healed;  // By record.
  StageSeconds seconds{};                      // Added up over its samples.

 private:
  std::map<std::string, Field> fields_;
};

}  // namespace headway
