#include "formats/picture.h"
#include "media/jpeg.h"
#include "media/view.h"
#include "train/detection_task.h"
#include "train/predict.h"

namespace headway {

void DetectionTask::predict(const Weights& weights, Prediction& prediction) const {
  FileSystem& files = prediction.files;
  const Job& job = prediction.job;
  const DetectionEvalParser& parser = eval_parser();
  const bool annotated = !job.annotations.empty();
  CocoDataset annotations = annotated ? read_coco_dataset(files, job.annotations) : CocoDataset();
  shift_categories(annotations, data_.label_shift);
  const std::vector<InputFile> images = list_image_files(files, job.inputs, annotated ? &annotations : nullptr);
  ClassNames& names = prediction.names;
  names.insert(data_.labels.names.begin(), data_.labels.names.end());
  names.insert(annotations.categories.begin(), annotations.categories.end());

  const std::string results_path = join_path(job.output, "results.json");
  CocoResultsWriter results(files, results_path, data_.label_shift);
  prediction.for_each(images, [&](const InputFile& image) {
    Batch batch(parser.fields(), 1);
    Image rgb({}, 3);
    const bool was_read = prediction.attempt(image.path, [&] {
      const std::string encoded = files.read_all(image.path);
      const ImageSize stored = read_image_size(encoded);
      // As `convert` has it: upright, unless the annotations are of the pixels as they are stored.
      const View view = View::upright(stored, image.listed_size == stored ? 1 : exif_orientation(encoded));
      ImagePart pixels = decode_part(encoded, parser.decoding(stored));
      if (job.draws_pictures) rgb = view.turn(pixels.whole == stored ? pixels.rgb : decode_rgb(encoded));
      batch.notes[0] = {.present = true,
                        .truth = parser.place(ImagePart(view.turn(pixels.rgb)), view.size(), batch, 0)};
    });
    if (!was_read) return;
    std::vector<CocoObject> found = find_objects(weights, batch, /*with_losses=*/false).objects[0];
    for (CocoObject& object : found) {
      object.image_id = image.id;
      results.add(object, image.path, names.contains(object.category_id) ? names.at(object.category_id) : "");
    }
    if (!job.draws_pictures) return;
    draw_detections(rgb, found, names, job.min_drawn_score);
    const std::string picture = join_path(job.output, image.stem + ".pred.png");
    files.publish(picture, encode_png(rgb));
    prediction.heartbeat.wrote(picture);
  });
  results.publish();
  prediction.heartbeat.wrote(results_path);
}

}  // namespace headway
