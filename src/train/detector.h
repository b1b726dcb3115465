#pragma once

#include "formats/coco.h"
#include "input/maskrcnn_parser.h"
#include "models/maskrcnn/model.h"
#include "train/task.h"

namespace headway {

MaskRcnn make_maskrcnn(const MaskRcnnConfig& config, const WeightTraits& traits, const Backend& backend);

// The detections for each row of a batch of MaskRcnnEvalParser's, in the pixels of the stored image, falling in score.
// Rows that are not present get none. Their image_id is not set.
std::vector<std::vector<CocoObject>> find_objects(const MaskRcnn& model, const Weights& weights, const Backend& backend,
                                                  const Batch& batch);

// Writes results.json, and NAME.pred.png for each image.
void predict_objects(const MaskRcnn& model, const MaskRcnnEvalParser& parser, const Weights& weights,
                     const Backend& backend, Prediction& prediction);

}  // namespace headway
