#pragma once

#include <algorithm>
#include <string>

#include "base/log.h"
#include "base/text.h"
#include "storage/file_system.h"

namespace headway {

// What the converters share in finding their files.

// Counts the cases of one fault, for a single warning that names the first.
class Tally {
 public:
  void add(const std::string& place) {
    if (count_++ == 0) first_ = place;
  }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] const std::string& first() const { return first_; }
  void warn(std::string_view noun, std::string_view text) const {
    if (count_ > 0) log_warning(concat(count_of(count_, noun), " ", text, " (the first is ", first_, ")"));
  }

 private:
  std::int64_t count_ = 0;
  std::string first_;
};

inline void require_folder(FileSystem& files, const std::string& path, const std::string& hint) {
  if (!files.stat(path).value_or(FileInfo()).is_folder) throw UserError("there is no such folder", path, hint);
}

// Empty if the image is not there. Tools on Windows write backslashes.
inline std::string find_image(FileSystem& files, const std::string& folder, std::string name) {
  std::ranges::replace(name, '\\', '/');
  const std::string path = join_path(folder, name);
  const auto info = files.stat(path);
  return info && !info->is_folder ? path : "";
}

}  // namespace headway
