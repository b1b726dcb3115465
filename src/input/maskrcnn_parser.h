#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/maskrcnn_config.h"
#include "formats/detection_record.h"
#include "input/parser.h"

namespace headway {

// Shapes of one sample: H x W is the padded input, A the anchors, M the most instances, S a mask crop's side.
namespace maskrcnn_field {
constexpr const char* kImage = "image";                 // [H, W, 3], normalised
constexpr const char* kBoxes = "boxes";                 // [M, 4], padded with -1
constexpr const char* kClasses = "classes";             // [M] int64, padded with -1
constexpr const char* kMasks = "masks";                 // [M, S, S], each cut to its box
constexpr const char* kAnchorScores = "anchor_scores";  // [A]: 1, 0, or -1 if not sampled
constexpr const char* kAnchorDeltas = "anchor_deltas";  // [A, 4]
constexpr const char* kRoiUniforms = "roi_uniforms";    // [roi_candidates]
}  // namespace maskrcnn_field

// Flips, scales and crops an image, and makes the training targets.
class MaskRcnnTrainParser final : public Parser {
 public:
  explicit MaskRcnnTrainParser(const MaskRcnnConfig& config);
  [[nodiscard]] FieldSpecs fields() const override;
  [[nodiscard]] std::int64_t working_bytes(const Example& example) const override;
  void parse(const Sample& sample, Batch& batch, std::int64_t row) const override;

 private:
  MaskRcnnConfig config_;
  std::vector<Box> anchors_;
};

// SampleNotes::truth for a sample that is evaluated or predicted.
struct ImageTruth {
  ImageSize size;          // As stored.
  float scale_y, scale_x;  // Input pixels for each stored pixel.
  std::string source_id;
  std::vector<CocoObject> objects;  // Only without an annotation file. Their image_id is not set.
};

// Fits the whole image into the input.
class MaskRcnnEvalParser final : public Parser {
 public:
  explicit MaskRcnnEvalParser(MaskRcnnConfig config) : config_(std::move(config)) {}
  [[nodiscard]] FieldSpecs fields() const override;
  [[nodiscard]] std::int64_t working_bytes(const Example& example) const override;
  void parse(const Sample& sample, Batch& batch, std::int64_t row) const override;

  [[nodiscard]] Decoding decoding(ImageSize stored) const;
  // Fills a row from pixels alone.
  ImageTruth place(const ImagePart& pixels, ImageSize size, Batch& batch, std::int64_t row) const;

 private:
  MaskRcnnConfig config_;
};

}  // namespace headway
