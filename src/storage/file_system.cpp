#include "storage/file_system.h"

#include <filesystem>

namespace headway {

std::string FileSystem::read_all(const std::string& path) {
  const auto file = open(path);
  std::string bytes(file->size(), '\0');
  bytes.resize(file->read(0, bytes));
  return bytes;
}

void FileSystem::publish(const std::string& path, std::string_view bytes) {
  const auto file = stage(path);
  file->append(bytes);
  file->publish();
}

std::string join_path(const std::string& folder, const std::string& name) {
  return std::filesystem::path(folder) / name;
}

std::string cache_folder(const std::string& name) {
  const auto variable = [](const char* key) {
    return std::string(secure_getenv(key) != nullptr ? secure_getenv(key) : "");
  };
  const std::string root = variable("XDG_CACHE_HOME");
  return join_path(root.empty() ? variable("HOME") + "/.cache" : root, "headway/" + name);
}

std::string base_name(const std::string& path) { return std::filesystem::path(path).filename(); }

}  // namespace headway
