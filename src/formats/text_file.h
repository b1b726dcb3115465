#pragma once

#include <functional>

#include "storage/file_system.h"

namespace headway {

// Without a byte-order mark. Throws UserError for a file that is too large or, unless it `may_be_wide`, not UTF-8.
std::string read_text(FileSystem& files, const std::string& path, bool may_be_wide = false);
// Each line that is not blank, trimmed. An Error gets the file and the line.
void for_each_line(FileSystem& files, const std::string& path, const std::function<void(const std::string&)>& visit);

}  // namespace headway
