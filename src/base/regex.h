#pragma once

#include <optional>
#include <string>
#include <vector>

namespace headway {

// The first match of `pattern` in `text`, and then its groups. Throws UserError for a pattern that is not valid.
// It wraps std::regex so that only one file pays for compiling it.
std::optional<std::vector<std::string>> find_regex(const std::string& pattern, const std::string& text);

}  // namespace headway
