#include "input/input_files.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "storage/pattern.h"
#include "storage/url.h"

namespace headway {
namespace {

std::vector<std::string> files_in(FileSystem& files, const std::string& folder,
                                  const std::vector<std::string>& endings) {
  std::vector<std::string> paths;
  for (const std::string& name : files.list(folder)) {
    const std::string lower = to_lower(name);
    const bool is_wanted =
        std::ranges::any_of(endings, [&](const std::string& ending) { return lower.ends_with(ending); });
    const bool is_ours = lower.ends_with(".pred.png") || lower.ends_with(".denoised.wav");
    if (is_wanted && !name.starts_with('.') && !is_ours) paths.push_back(join_path(folder, name));
  }
  if (paths.empty())
    throw UserError(concat("the folder holds no ", join(endings, " or "), " files"), folder,
                    "name the folder that does");
  return paths;
}

void take_listed_ids(std::vector<InputFile>& images, const CocoDataset& annotations) {
  std::map<std::string, std::int64_t> ids;
  for (const auto& [id, image] : annotations.images) {
    std::string name = "/" + image.file_name;
    std::ranges::replace(name, '\\', '/');
    ids[std::filesystem::path(name).lexically_normal()] = id;
  }
  std::vector<InputFile> listed;
  for (InputFile& image : images) {
    // The longest end of the path that is a listed file_name.
    const std::string path = whole_path(image.path);
    auto slash = path.find('/');
    while (slash != std::string::npos && !ids.contains(path.substr(slash))) slash = path.find('/', slash + 1);
    if (slash == std::string::npos) continue;
    image.id = ids.at(path.substr(slash));
    image.listed_size = annotations.images.at(image.id).size;
    listed.push_back(image);
  }
  if (listed.empty()) {
    throw UserError("the annotations list none of these images", images[0].path,
                    "check --annotations, or leave it out");
  }
  if (listed.size() < images.size()) {
    log_info(concat("leaving out ", count_of(std::ssize(images) - std::ssize(listed), "image"),
                    " that the annotations do not list"));
  }
  images = std::move(listed);
}

void number_by_name(std::vector<InputFile>& images) {
  std::set<std::int64_t> ids;
  for (InputFile& image : images) {
    image.id = parse_integer(image.stem).value_or(-1);
    if (image.id >= 0) ids.insert(image.id);
  }
  for (std::int64_t i = 0; ids.size() < images.size() && i < std::ssize(images); ++i) images[i].id = i + 1;
}

}  // namespace

std::vector<InputFile> list_input_files(FileSystem& files, const std::vector<std::string>& inputs,
                                        const std::vector<std::string>& endings) {
  std::vector<InputFile> found;
  std::set<std::string> paths;
  std::set<std::string> stems;
  for (const std::string& input : inputs) {
    const auto info = files.stat(input);
    for (const std::string& path :
         info && info->is_folder ? files_in(files, input, endings) : expand_patterns(files, {input})) {
      if (!paths.insert(path).second) continue;
      std::string stem = std::filesystem::path(path).stem();
      while (!stems.insert(stem).second) stem += concat("-", found.size() + 1);
      found.push_back({.path = path, .stem = stem});
    }
  }
  return found;
}

std::vector<InputFile> list_image_files(FileSystem& files, const std::vector<std::string>& inputs,
                                        const CocoDataset* annotations) {
  std::vector<InputFile> images = list_input_files(files, inputs, {".jpg", ".jpeg", ".png"});
  if (annotations != nullptr) {
    take_listed_ids(images, *annotations);
  } else {
    number_by_name(images);
  }
  return images;
}

}  // namespace headway
