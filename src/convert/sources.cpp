#include "convert/sources.h"

#include <cmath>

#include "formats/typed_number.h"

namespace headway {

void require_folder(FileSystem& files, const std::string& path, const std::string& hint) {
  if (!files.stat(path).value_or(FileInfo()).is_folder) throw UserError("there is no such folder", path, hint);
}

std::string find_image(FileSystem& files, const std::string& folder, std::string name) {
  std::ranges::replace(name, '\\', '/');
  const std::string path = join_path(folder, name);
  const auto info = files.stat(path);
  return info && !info->is_folder ? path : "";
}

std::string find_listed_image(FileSystem& files, const std::string& folder, const std::string& name) {
  for (const char* ending : {"", ".jpg", ".jpeg", ".png"}) {
    if (std::string path = find_image(files, folder, name + ending); !path.empty()) return path;
  }
  return "";
}

std::string read_text(FileSystem& files, const std::string& path, bool may_be_wide) {
  constexpr std::int64_t kLargestFile = 64 << 20;
  if (files.open(path)->size() > kLargestFile)
    throw UserError("the file is larger than the limit of 64 MiB", path, "move it out of the folder");
  std::string text = files.read_all(path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (may_be_wide || text.find('\0') == std::string::npos) return text;
  throw UserError("the file is not text in UTF-8: it may be UTF-16, which Notepad calls Unicode", path + ", line 1",
                  "save it as UTF-8");
}

void for_each_line(FileSystem& files, const std::string& path, const std::function<void(const std::string&)>& visit) {
  const std::string text = read_text(files, path);
  for (int number = 0; const std::string& line : split(text, text.find('\n') == std::string::npos ? '\r' : '\n')) {
    ++number;
    if (!trim(line).empty()) located(concat(path, ", line ", number), [&] { visit(std::string(trim(line))); });
  }
}

double pixel_number(const std::string& name, const std::string& text, char mark) {
  constexpr double kFarthest = 1e6;
  const auto value = parse_typed_number(text, mark);
  if (value && std::abs(*value) <= kFarthest) return *value;
  throw UserError(concat(name, " is ", text.empty() ? "missing" : concat('"', printable(text.substr(0, 60)), '"'),
                         ", and must be a number below a million"),
                  "", "correct it, with a point for decimals");
}

}  // namespace headway
