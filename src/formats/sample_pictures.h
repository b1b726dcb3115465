#pragma once

#include <span>

#include "formats/coco.h"

// Small pictures of what a model makes of held-out samples.
namespace headway {

constexpr std::size_t kSamplePictures = 4;  // For each evaluation.

// The `shown` corner of a network's input of [rows, row_width, 3], stretched to the full range of bytes.
Image picture_of_input(std::span<const float> values, std::int64_t row_width, ImageSize shown);

// `detections` are in the pixels of an image of the `stored` size.
Image picture_of_detections(const Image& input, ImageSize stored, std::vector<CocoObject> detections,
                            const ClassNames& names);
Image picture_with_lines(const Image& input, const std::vector<std::string>& lines);
// With the first few values, predicted and true.
Image picture_of_values(const Image& input, std::span<const float> predicted, std::span<const float> labels,
                        const ClassNames& names);
// One below the other, on one scale.
Image picture_of_waves(const std::vector<std::pair<std::string, std::span<const float>>>& waves);

}  // namespace headway
