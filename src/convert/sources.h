#pragma once

#include <algorithm>
#include <functional>

#include "base/tally.h"
#include "storage/file_system.h"

// What the converters share in finding and reading their files.
namespace headway {

void require_folder(FileSystem& files, const std::string& path, const std::string& hint);

// Empty if the image is not there. Tools on Windows write backslashes.
std::string find_image(FileSystem& files, const std::string& folder, std::string name);
// The same, but the name may lack its ending, as in many tables.
std::string find_listed_image(FileSystem& files, const std::string& folder, const std::string& name);

// Without a byte-order mark. Throws UserError for a file that is too large or, unless it `may_be_wide`, not UTF-8.
std::string read_text(FileSystem& files, const std::string& path, bool may_be_wide = false);
// Each line that is not blank, trimmed. An Error gets the file and the line.
void for_each_line(FileSystem& files, const std::string& path, const std::function<void(const std::string&)>& visit);
// A coordinate or a size, with this decimal mark. Throws UserError with its `name`.
double pixel_number(const std::string& name, const std::string& text, char mark);

}  // namespace headway
