#pragma once

#include "config/tree.h"
#include "storage/file_system.h"

namespace headway {

// Sets task.labels from task.label_map_path. A file that is not there is left for the check to report.
// Throws UserError, with the line, for one that is not a label map.
void load_label_map(FileSystem& files, ConfigTree& tree);

// As task.labels has them.
std::vector<std::string> read_label_map(FileSystem& files, const std::string& path);
// The same, or for a .txt file a name from each line. Those count from 0, or from 1 if they are one short of `classes`.
std::vector<std::string> read_class_names(FileSystem& files, const std::string& path, std::int64_t classes);

}  // namespace headway
