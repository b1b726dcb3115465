#include "train/weight_source.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "config/hub.h"
#include "formats/tf_checkpoint.h"
#include "train/any_checkpoint.h"
#include "train/weight_files.h"

namespace headway {
namespace {

constexpr const char* kHint =
    "give a .safetensors file, a run's folder, a hub name such as hf://timm/resnet50.a1_in1k, or null for random "
    "weights";

StoredWeights open_file(FileSystem& files, const std::string& path) {
  const auto bytes = std::make_shared<const std::string>(files.read_all(path));
  return located(path, [&] { return adopt_starting_weights(open_safetensors(bytes)); });
}

StoredWeights open_stored(FileSystem& files, const std::string& source, const Pulse& pulse) {
  const auto info = files.stat(source);
  if (info && !info->is_folder && !find_tf_checkpoint(files, source)) return open_file(files, source);
  if (auto checkpoint = open_any_checkpoint(files, source, pulse)) return std::move(checkpoint->model);
  if (files.stat(join_path(source, kModelFile))) return open_file(files, join_path(source, kModelFile));
  throw UserError("there are no starting weights here", source, kHint);
}

}  // namespace

StoredWeights open_starting_weights(FileSystem& files, const std::string& source, const Pulse& pulse) {
  return located("task.init_checkpoint", [&] {
    // The supervisor holds the deadline.
    if (const auto name = hub_name_in(files, source))
      return open_file(files, download_from_hub(*name, pulse, INFINITY));
    pulse("loading " + source);
    return open_stored(files, source, pulse);
  });
}

}  // namespace headway
