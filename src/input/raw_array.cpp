#include "input/raw_array.h"

#include "base/text.h"

namespace headway {

std::string_view raw_array(const Example& example, const std::string& key, const FieldSpec& spec,
                           std::string_view type_setting, std::string_view shape_setting) {
  const std::string_view raw = example.required_bytes(key);
  const std::int64_t bytes = std::ssize(raw);
  if (bytes == spec.bytes()) return raw;
  std::vector<std::string> fits;
  for (const std::string_view name : kElementTypeNames) {
    if (element_bytes(element_type_named(name)) * spec.elements() == bytes)
      fits.push_back(concat(type_setting, "=", name));
  }
  const std::int64_t each = element_bytes(spec.type);
  if (bytes > 0 && bytes % each == 0) fits.push_back(concat(shape_setting, "=[", bytes / each, "]"));
  throw UserError(concat(key, " has ", count_of(bytes, "byte"), ", and ", name_of(spec.type), " of shape [",
                         join(spec.shape), "] takes ", count_of(spec.bytes(), "byte")),
                  "",
                  fits.empty() ? concat("set ", type_setting, " and ", shape_setting, " to what was written")
                               : join(fits, " or ") + " would fit");
}

}  // namespace headway
