#include "base/log.h"
#include "cli/command.h"
#include "cli/run_flags.h"
#include "health/supervisor.h"
#include "storage/pattern.h"

namespace headway {
namespace {

struct TrainRequest {
  RunFlags run;
  std::string model_dir;
};

ExitCode train(const TrainRequest& request, bool json) {
  if (request.model_dir.empty()) throw UserError("--model_dir is empty", "", "name a folder for the run");
  const auto [tree, mode, checkpoint] = request.run.resolve();
  const Job job{.command = "train",
                .model_dir = expand_home(request.model_dir),
                .mode = mode,
                .checkpoint = checkpoint,
                .config = tree.serialize()};
  const Supervised ended = supervise(job, read_run_config(tree).health, json);
  if (json) print_result(ended.status.to_json());
  return ended.code;
}

}  // namespace

void add_train(Command& root) {
  Command command = root.subcommand("train", "Train or evaluate a model. Run the same command again to resume");
  const auto request = std::make_shared<TrainRequest>();
  request->run.add_to(command);
  command.option("--model_dir", request->model_dir, "The folder for checkpoints, events and status",
                 Command::Need::kRequired);
  command.on_run(
      "headway train --experiment maskrcnn_small --model_dir run --params_override \\\n"
      "    'task.train_data.input_path=records/train-*,task.validation_data.input_path=records/val-*'",
      [=](bool json) { return train(*request, json); });
}

}  // namespace headway
