#include "train/weight_source.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "formats/tf_checkpoint.h"
#include "train/any_checkpoint.h"
#include "train/weight_files.h"

namespace headway {
namespace {

constexpr std::string_view kHubScheme = "hf://";
constexpr const char* kHint =
    "give a .safetensors file, a run's folder, a hub name such as hf://timm/resnet50.a1_in1k, or null for random "
    "weights";

// OWNER/NAME, unless it is more likely a mistyped path.
bool is_hub_name(FileSystem& files, const std::string& source) {
  const std::vector<std::string> parts = split(source, '/');
  return parts.size() == 2 && !parts[0].empty() && !files.stat(parts[0]) && !source.ends_with(".safetensors");
}

// The helper prints a dot whenever bytes arrive, and then a line with the path or the reason for failing.
std::string download(const std::string& name, const Pulse& pulse) {
  pulse("downloading " + name);
  const std::string python = program_folder() / "python3";
  if (!local_files().stat(python)) {
    throw UserError("this copy of Headway has no Python to download with", name, "give the model's .safetensors file");
  }
  ChildProcess helper({python, "-I", "-m", "headway.hub", name}, {});
  std::string output;
  for (std::size_t seen = 0; helper.read(output, 100); seen = output.size()) {
    if (stop_signal_count() > 0) throw Error(ExitCode::kInterrupted, "the download was interrupted", name, "");
    if (output.size() > seen) pulse("downloading " + name);
  }
  std::string result(trim(output.substr(std::min(output.find('\n'), output.size()))));
  if (helper.wait() == 0) return result;
  throw UserError("cannot download the starting weights: " + result, name,
                  concat("check the name and the network, or ", kHint));
}

StoredWeights open_file(FileSystem& files, const std::string& path) {
  const auto bytes = std::make_shared<const std::string>(files.read_all(path));
  return located(path, [&] { return adopt_starting_weights(open_safetensors(bytes)); });
}

StoredWeights open_local(FileSystem& files, const std::string& source, const Pulse& pulse) {
  const auto info = files.stat(source);
  if (info && !info->is_folder && !find_tf_checkpoint(files, source)) return open_file(files, source);
  if (auto checkpoint = open_any_checkpoint(files, source, pulse)) return std::move(checkpoint->model);
  if (files.stat(join_path(source, kModelFile))) return open_file(files, join_path(source, kModelFile));
  throw UserError("there are no starting weights here", source, kHint);
}

}  // namespace

StoredWeights open_starting_weights(FileSystem& files, const std::string& source, const Pulse& pulse) {
  return located("task.init_checkpoint", [&] {
    if (source.starts_with(kHubScheme)) return open_file(files, download(source.substr(kHubScheme.size()), pulse));
    if (source.find("://") != std::string::npos)
      throw UserError("starting weights cannot be read from a bucket", source, kHint);
    pulse("loading " + source);
    return is_hub_name(files, source) ? open_file(files, download(source, pulse)) : open_local(files, source, pulse);
  });
}

}  // namespace headway
