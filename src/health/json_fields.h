#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "health/status.h"

// Null stands for an empty optional.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  template <typename Json>
  static void to_json(Json& json, const std::optional<T>& value) {
    json = value ? Json(*value) : Json();
  }
  template <typename Json>
  static void from_json(const Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.template get<T>());
  }
};

namespace headway {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reason, code, message, hint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Incident, step, code, message)

// JSON has no word for a number that is not finite, so it is written as null.
inline Scalars scalars_from(const nlohmann::json& json) {
  Scalars scalars;
  for (const auto& [name, value] : json.items()) scalars[name] = value.is_null() ? NAN : value.get<double>();
  return scalars;
}

}  // namespace headway
