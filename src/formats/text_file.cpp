#include "formats/text_file.h"

#include "base/error.h"
#include "base/text.h"

namespace headway {

std::string plain_text(std::string text, const std::string& path, const std::string& hint) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') == std::string::npos) return text;
  throw UserError("the file is not text in UTF-8: it may be UTF-16, which Notepad calls Unicode, or a workbook",
                  path + ", line 1", hint);
}

std::string read_text(FileSystem& files, const std::string& path, bool may_be_wide) {
  constexpr std::int64_t kLargestFile = 64 << 20;
  if (files.open(path)->size() > kLargestFile)
    throw UserError("the file is larger than the limit of 64 MiB", path, "move it out of the folder");
  std::string text = files.read_all(path);
  return may_be_wide && text.find('\0') != std::string::npos ? text : plain_text(std::move(text), path);
}

void for_each_line(FileSystem& files, const std::string& path, const std::function<void(const std::string&)>& visit) {
  const std::string text = read_text(files, path);
  for (int number = 0; const std::string& line : split(text, text.find('\n') == std::string::npos ? '\r' : '\n')) {
    ++number;
    if (!trim(line).empty()) located(concat(path, ", line ", number), [&] { visit(std::string(trim(line))); });
  }
}

}  // namespace headway
