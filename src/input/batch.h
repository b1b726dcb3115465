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

#include "formats/coco.h"
#include "records/repair.h"

namespace headway {

enum class ElementType : std::uint8_t { kFloat32, kInt64 };

// One named array of a sample. The batch's dimension comes in front of `shape`.
struct FieldSpec {
  ElementType type;
  std::vector<std::int64_t> shape;

  [[nodiscard]] std::int64_t elements() const;
  [[nodiscard]] std::int64_t bytes() const { return elements() * (type == ElementType::kInt64 ? 8 : 4); }
};
using FieldSpecs = std::map<std::string, FieldSpec>;

// What is known about a sample besides its arrays.
struct SampleNotes {
  bool present = false;  // False for padding, and for a record that evaluation lost.
  ClassNames class_names;
  std::any truth;  // The parser's own type, for evaluation.
};

struct LostRecord {
  std::int64_t record;
  std::string what, where;
};

// Named, typed host buffers of a fixed shape, which start as zeros. Threads may fill different rows at once.
class Batch {
 public:
  struct Field {
    FieldSpec spec;
    std::shared_ptr<std::byte> data;
  };

  Batch(const FieldSpecs& specs, std::int64_t size);

  [[nodiscard]] std::int64_t size() const { return std::ssize(notes); }
  [[nodiscard]] const std::map<std::string, Field>& fields() const { return fields_; }

  template <typename T>
  [[nodiscard]] std::span<T> row(const std::string& name, std::int64_t index) const {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, std::int64_t>);
    const Field& field = fields_.at(name);
    if (std::is_same_v<T, float> != (field.spec.type == ElementType::kFloat32)) {
      throw std::logic_error("wrong element type for " + name);
    }
    return {reinterpret_cast<T*>(field.data.get() + index * field.spec.bytes()),
            static_cast<std::size_t>(field.spec.elements())};
  }

  std::vector<SampleNotes> notes;  // One for each row.
  std::vector<LostRecord> lost;
  std::multimap<std::int64_t, Repair> healed;  // By record.

 private:
  std::map<std::string, Field> fields_;
};

}  // namespace headway
