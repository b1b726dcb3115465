#include "formats/picture.h"
#include "train/detector.h"
#include "train/predict.h"

namespace headway {

void predict_objects(const MaskRcnn& model, const MaskRcnnEvalParser& parser, const Weights& weights,
                     const Backend& backend, Prediction& prediction) {
  FileSystem& files = prediction.files;
  const Job& job = prediction.job;
  const bool annotated = !job.annotations.empty();
  const CocoDataset annotations = annotated ? read_coco_dataset(files, job.annotations) : CocoDataset();
  const std::vector<InputFile> images = list_image_files(files, job.inputs, annotated ? &annotations : nullptr);
  ClassNames& names = prediction.names;
  names.insert(annotations.categories.begin(), annotations.categories.end());

  const std::string results_path = join_path(job.output, "results.json");
  CocoResultsWriter results(files, results_path);
  prediction.for_each(images, [&](const InputFile& image) {
    Batch batch(parser.fields(), 1);
    Image rgb({}, 3);
    const bool was_read = prediction.attempt(image.path, [&] {
      const std::string encoded = files.read_all(image.path);
      const ImageSize size = read_image_size(encoded);
      ImagePart pixels = decode_part(encoded, parser.decoding(size));
      batch.notes[0] = {.present = true, .truth = parser.place(pixels, size, batch, 0)};
      rgb = pixels.whole == size ? std::move(pixels.rgb) : decode_rgb(encoded);
    });
    if (!was_read) return;
    std::vector<CocoObject> found = find_objects(model, weights, backend, batch)[0];
    for (CocoObject& object : found) {
      object.image_id = image.id;
      results.add(object, image.path, names.contains(object.category_id) ? names.at(object.category_id) : "");
    }
    draw_detections(rgb, found, names, job.min_drawn_score);
    const std::string picture = join_path(job.output, image.stem + ".pred.png");
    files.publish(picture, encode_png(rgb));
    prediction.heartbeat.wrote(picture);
  });
  results.publish();
  prediction.heartbeat.wrote(results_path);
}

}  // namespace headway
