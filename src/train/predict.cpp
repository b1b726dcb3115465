#include "train/predict.h"

#include "base/log.h"
#include "base/text.h"
#include "config/experiments.h"
#include "config/overrides.h"
#include "formats/picture.h"
#include "input/image_files.h"
#include "train/any_checkpoint.h"
#include "train/detector.h"
#include "train/run_context.h"
#include "train/run_record.h"

namespace headway {
namespace {

OpenCheckpoint load_checkpoint(FileSystem& files, Heartbeat& heartbeat, const std::string& path) {
  auto checkpoint = open_any_checkpoint(files, path, heartbeat.pulse());
  if (!checkpoint) throw UserError("there is no checkpoint to predict with", path, "train first, or check --model_dir");
  return std::move(*checkpoint);
}

// The run's own settings, but for those that describe the machine that it trained on.
ConfigTree prediction_config(FileSystem& files, const OpenCheckpoint& checkpoint, const Job& job) {
  ConfigTree tree = experiment_defaults(checkpoint.record.experiment);
  auto stored = parse_yaml(checkpoint.params, join_path(checkpoint.path, kParamsFile));
  std::erase_if(stored, [](const Assignment& entry) {
    return entry.key.starts_with("runtime.") && entry.key != "runtime.mixed_precision_dtype";
  });
  tree.apply(stored);
  tree.apply(parse_override(files, job.params_override, "--params_override"));
  return tree;
}

std::optional<Image> read_image(FileSystem& files, Heartbeat& heartbeat, const std::string& path) {
  try {
    const std::string encoded = files.read_all(path);
    return located(path, [&] { return decode_rgb(encoded); });
  } catch (const Error& error) {
    log_error(error);
    heartbeat.failed("bad_image", error);
    return std::nullopt;
  }
}

}  // namespace

ExitCode predict(FileSystem& files, Heartbeat& heartbeat, const Job& job) {
  const bool annotated = !job.annotations.empty();
  const CocoDataset annotations = annotated ? read_coco_dataset(files, job.annotations) : CocoDataset();
  const std::vector<ImageFile> images = list_image_files(files, job.inputs, annotated ? &annotations : nullptr);
  const OpenCheckpoint checkpoint = load_checkpoint(files, heartbeat, job.model_dir);
  const ConfigTree tree = prediction_config(files, checkpoint, job);
  const MaskRcnnConfig config = read_maskrcnn_config(tree);
  const RunConfig run = read_run_config(tree);
  const Backend backend = start_backend(run.runtime);
  const MaskRcnn model = make_maskrcnn(config, checkpoint.model.traits, backend);
  const Weights weights = located(checkpoint.path, [&] {
    return restore_for_scoring(model.layout(), checkpoint.model, checkpoint.averages, run.average.has_value(),
                               backend.device);
  });
  log_info(concat("predicting ", count_of(std::ssize(images), "image"), " with ", checkpoint.path));

  ClassNames names = checkpoint.record.class_names;
  names.insert(annotations.categories.begin(), annotations.categories.end());
  const MaskRcnnEvalParser parser(config);
  const std::string results_path = join_path(job.output, "results.json");
  CocoResultsWriter results(files, results_path);
  ExitCode code = ExitCode::kOk;
  for (std::int64_t i = 0; i < std::ssize(images); ++i) {
    stop_if_signalled();
    heartbeat.position(i, std::ssize(images));
    heartbeat.phase(concat("predicting image ", i + 1, " of ", images.size()));
    auto rgb = read_image(files, heartbeat, images[i].path);
    if (!rgb) {
      code = ExitCode::kProblem;
      continue;
    }
    Batch batch(parser.fields(), 1);
    batch.notes[0] = {.present = true, .truth = parser.place(*rgb, batch, 0)};
    std::vector<CocoObject> found = find_objects(model, weights, backend, batch)[0];
    for (CocoObject& object : found) {
      object.image_id = images[i].id;
      results.add(object, images[i].path, names.contains(object.category_id) ? names.at(object.category_id) : "");
    }
    draw_detections(*rgb, found, names, job.min_drawn_score);
    const std::string picture = join_path(job.output, images[i].stem + ".pred.png");
    files.publish(picture, encode_png(*rgb));
    heartbeat.wrote(picture);
  }
  results.publish();
  heartbeat.wrote(results_path);
  return code;
}

}  // namespace headway
