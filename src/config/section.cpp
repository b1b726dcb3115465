#include "config/section.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"

namespace headway {
namespace {

template <typename Number>
std::string bounds(Number low, Number high, Number unbounded) {
  return high == unbounded ? concat("of at least ", low) : concat("from ", low, " to ", high);
}

}  // namespace

void Section::refuse(const std::string& key, const std::string& expected) const {
  const Assignment& entry = tree_.at(prefix_ + key);
  throw UserError(
      concat(entry.key, " must be ", expected, ", not ", entry.value.show()), entry.origin,
      tree_.is_set_by_user(entry.key) ? "correct that value" : "set it in --params_override or --config_file");
}

bool Section::flag(const std::string& key) const {
  const std::string written = value(key).scalar.value_or("");
  if (written == "0" || written == "1") return written == "1";
  const auto parsed = as_flag(written);
  if (!parsed) refuse(key, "true or false");
  return *parsed;
}

std::int64_t Section::integer(const std::string& key, std::int64_t low, std::int64_t high) const {
  const auto parsed = as_number(value(key).scalar.value_or(""));
  if (!parsed || *parsed != std::trunc(*parsed) || *parsed < static_cast<double>(low) ||
      *parsed > static_cast<double>(high)) {
    refuse(key, "a whole number " + bounds(low, high, kAnyCount));
  }
  return static_cast<std::int64_t>(*parsed);
}

double Section::number(const std::string& key, double low, double high) const {
  const auto parsed = as_number(value(key).scalar.value_or(""));
  if (!parsed || *parsed < low || *parsed > high) refuse(key, "a number " + bounds(low, high, kAnyNumber));
  return *parsed;
}

std::optional<double> Section::optional_number(const std::string& key, double low) const {
  return is_null(key) ? std::nullopt : std::optional(number(key, low));
}

std::vector<double> Section::numbers(const std::string& key, double low, double high) const {
  const std::string expected = "a list in square brackets of numbers " + bounds(low, high, kAnyNumber);
  const auto& list = value(key).list;
  if (!list) refuse(key, expected);
  std::vector<double> found;
  for (const std::string& item : *list) {
    const auto parsed = as_number(item);
    if (!parsed || *parsed < low || *parsed > high) refuse(key, expected);
    found.push_back(*parsed);
  }
  return found;
}

std::vector<std::int64_t> Section::integers(const std::string& key, std::int64_t low, std::int64_t high) const {
  std::vector<std::int64_t> found;
  for (const double number : numbers(key, static_cast<double>(low), static_cast<double>(high))) {
    if (number != std::trunc(number)) refuse(key, "a list of whole numbers");
    found.push_back(static_cast<std::int64_t>(number));
  }
  return found;
}

std::string Section::text(const std::string& key) const {
  if (value(key).list) refuse(key, "a single value");
  return value(key).scalar.value_or("");
}

std::vector<std::string> Section::texts(const std::string& key) const {
  std::vector<std::string> items = value(key).list.value_or(split(value(key).scalar.value_or(""), ','));
  for (std::string& item : items) item = std::string(trim(item));
  std::erase(items, "");
  return items;
}

std::vector<std::string> Section::regexes(const std::string& key) const {
  std::vector<std::string> patterns = value(key).list.value_or(std::vector{value(key).scalar.value_or("")});
  std::erase(patterns, "");
  for (const std::string& pattern : patterns) {
    located(concat(prefix_, key, " (", tree_.at(prefix_ + key).origin, ")"), [&] { return find_regex(pattern, ""); });
  }
  return patterns;
}

std::string Section::choice(const std::string& key, const std::vector<std::string>& choices) const {
  std::string chosen = text(key);
  if (std::ranges::find(choices, chosen) == choices.end()) {
    refuse(key, concat("one of the supported choices (", join(choices), ")"));
  }
  return chosen;
}

}  // namespace headway
