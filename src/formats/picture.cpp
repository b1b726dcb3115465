#include "formats/picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "media/draw.h"

namespace headway {

void draw_detections(Image& rgb, const std::vector<CocoObject>& detections, const ClassNames& names, double min_score) {
  const auto shown =
      std::ranges::count_if(detections, [&](const CocoObject& found) { return found.score >= min_score; });
  const std::int64_t side = std::max(rgb.size.height, rgb.size.width);
  for (auto i = shown - 1; i >= 0; --i) {
    if (detections[i].has_mask()) draw_mask(rgb, rle_to_image(detections[i].mask(rgb.size)), distinct_colour(i));
  }
  for (auto i = shown - 1; i >= 0; --i) {
    const CocoObject& found = detections[i];
    const auto [x, y, width, height] = found.bbox;
    const Rectangle frame{.top = std::lround(y),
                          .left = std::lround(x),
                          .bottom = std::lround(y + height),
                          .right = std::lround(x + width)};
    const std::string label = class_name(names, found.category_id);
    draw_frame(rgb, frame, distinct_colour(i), 1 + side / 600);
    draw_label(rgb, frame.top, frame.left, fmt::format("{} {:.2f}", label, found.score), distinct_colour(i),
               std::max<std::int64_t>(13, side / 40));
  }
}

}  // namespace headway
