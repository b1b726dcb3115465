#include "base/text.h"
#include "cli/command.h"
#include "cli/file_job.h"
#include "storage/pattern.h"

namespace headway {
namespace {

ExitCode export_to_file(Job job, bool json) {
  if (job.format.empty()) job.format = job.output.ends_with(".safetensors") ? "safetensors" : "onnx";
  if (job.format != "onnx" && job.format != "safetensors")
    throw UserError("unknown format " + job.format, "--format", "choose onnx or safetensors");
  if (job.output.ends_with(".safetensors") != (job.format == "safetensors")) {
    throw UserError("`predict` tells an export's format by its name", job.output,
                    concat("end the name with .", job.format));
  }
  const std::string output = expand_home(job.output);
  const std::string folder = output.substr(0, output.size() - base_name(output).size());
  if (all_files().stat(folder + "manifest.json") && all_files().stat(output))
    throw UserError("the export would replace a part of a checkpoint", output, "choose another --output");
  return run_file_job(job, json);
}

}  // namespace

void add_export(Command& root) {
  using enum Command::Need;
  Command command = root.subcommand("export", "Write a trained model as one file, for ONNX Runtime or for `predict`");
  const auto job = std::make_shared<Job>(Job{.command = "export"});
  command.option("--model_dir", job->model_dir,
                 "Whatever `predict` takes: a run's folder, one ckpt-N in it, or an export", kRequired);
  command.option("--output", job->output, "The file to write", kRequired);
  command.option("--format", job->format, "onnx or safetensors (default: by the file's name)");
  command.option("--params_override", job->params_override, "Settings that win over the checkpoint's own");
  command.on_run("headway export --model_dir run --format onnx --output model.onnx",
                 [=](bool json) { return export_to_file(*job, json); });
}

}  // namespace headway
