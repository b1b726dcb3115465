#pragma once

#include <functional>

#include "storage/file_system.h"

namespace headway {

// Without a byte-order mark. Throws UserError for one that is not UTF-8.
std::string plain_text(std::string text, const std::string& path, const std::string& hint = "save it as UTF-8");
// The same of a file, which must not be too large. If it `may_be_wide`, UTF-16 is returned as it is.
std::string read_text(FileSystem& files, const std::string& path, bool may_be_wide = false);
// Each line that is not blank, trimmed. An Error gets the file and the line.
void for_each_line(FileSystem& files, const std::string& path, const std::function<void(const std::string&)>& visit);

}  // namespace headway
