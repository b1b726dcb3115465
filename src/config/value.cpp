#include "config/value.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace headway {
namespace {

bool same_scalar(const std::string& a, const std::string& b) {
  return a == b || (as_number(a) && as_number(a) == as_number(b)) || (as_flag(a) && as_flag(a) == as_flag(b));
}

}  // namespace

std::optional<double> as_number(const std::string& text) {
  if (text.starts_with('_')) return std::nullopt;
  std::string digits = text.substr(text.starts_with('+') ? 1 : 0);
  std::erase(digits, '_');
  return parse_number(digits);
}

std::optional<bool> as_flag(const std::string& text) {
  const std::string word = to_lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::string Value::show() const {
  if (list) return "[" + join(*list) + "]";
  if (!scalar) return "null";
  return scalar->empty() ? "''" : *scalar;
}

bool Value::operator==(const Value& other) const {
  if (scalar && other.scalar) return same_scalar(*scalar, *other.scalar);
  if (list && other.list) return std::ranges::equal(*list, *other.list, same_scalar);
  return is_null() && other.is_null();
}

}  // namespace headway
