#include "config/hub.h"

#include "base/error.h"
#include "base/process.h"
#include "base/stop_signals.h"
#include "base/text.h"

namespace headway {

std::optional<std::string> hub_name_in(FileSystem& files, const std::string& source) {
  constexpr std::string_view kScheme = "hf://";
  if (source.starts_with(kScheme)) return source.substr(kScheme.size());
  const std::vector<std::string> parts = split(source, '/');
  const bool is_name = parts.size() == 2 && !parts[0].empty() && !files.stat(parts[0]) &&
                       !source.ends_with(".safetensors") && source.find("ckpt") == std::string::npos;
  return is_name ? std::optional(source) : std::nullopt;
}

// The helper prints a dot whenever bytes arrive, and then a line with the path or the reason for failing.
std::string download_from_hub(const std::string& name, const Pulse& pulse, double patience) {
  constexpr const char* kHint =
      "check the name and the network, or give a .safetensors file or a run's folder, or none for random weights";
  pulse("downloading " + name);
  std::vector<std::string> command = python_command("headway_hub.py");
  if (!local_files().stat(command.back()))
    throw UserError("this copy of Headway cannot download", name, "give the model's .safetensors file");
  command.push_back(name);
  ChildProcess helper(command, {});
  std::string output;
  Stopwatch silence;
  for (std::size_t seen = 0; helper.read(output, 100); seen = output.size()) {
    if (stop_signal_count() > 0) throw Error(ExitCode::kInterrupted, "the download was interrupted", name, "");
    if (silence.seconds() > patience)
      throw UserError("cannot download the starting weights: the hub does not answer", name, kHint);
    if (output.size() == seen) continue;
    silence.lap();
    pulse("downloading " + name);
  }
  std::string result(trim(output.substr(std::min(output.find('\n'), output.size()))));
  if (helper.wait() == 0) return result;
  throw UserError("cannot download the starting weights: " + result, name, kHint);
}

}  // namespace headway
