#include "models/maskrcnn/selection.h"

#include <ATen/ops/constant_pad_nd.h>

#include "ops/nms.h"

namespace headway {
namespace {

// Suppresses within each group of `boxes` [..., K, 4], which fall in score. A box that goes gets a score of -1.
Selection suppress(const Tensor& boxes, const Tensor& scores, const NmsConfig& config, Form form) {
  const std::int64_t count = scores.size(-1);
  const Tensor valid = (scores > config.min_score) & (boxes > 0).any(-1);
  const NmsResult result =
      non_max_suppression(boxes.reshape({-1, count, 4}), valid.reshape({-1, count}), config.iou, config.results, form);
  return {.boxes = boxes,
          .scores = at::where(result.keep.view(scores.sizes()), scores, -1),
          .nms_unsettled = result.unsettled};
}

// Takes the best of `all` ([B, N]). In `classes` it returns their positions, or -1 for padding.
Selection take_best(const Selection& all, std::int64_t count) {
  const std::int64_t missing = std::max<std::int64_t>(0, count - all.scores.size(1));
  const Tensor padded = at::constant_pad_nd(all.scores, {0, missing}, -1);
  const Tensor best = top_indices(padded, count);
  const Tensor scores = padded.gather(1, best);
  const Tensor found = scores >= 0;
  return {.boxes = at::where(found.unsqueeze(-1), gather_rows(all.boxes, best.clamp_max(all.boxes.size(1) - 1)), 0),
          .scores = scores.clamp_min(0),
          .classes = at::where(found, best, -1),
          .nms_unsettled = all.nms_unsettled};
}

}  // namespace

Selection propose(const std::vector<RpnOutput>& levels, const Tensor& anchors, BoxWindow window,
                  const NmsConfig& config, Form form) {
  std::vector<Tensor> boxes;
  std::vector<Tensor> scores;
  std::vector<Tensor> unsettled;
  std::int64_t first_anchor = 0;
  for (const RpnOutput& level : levels) {
    const Tensor all_scores = level.logits.detach().to(at::kFloat).sigmoid();
    const Tensor best = top_indices(all_scores, config.candidates);  // [B, K]; only these are decoded
    const Tensor own_anchors = anchors.index_select(0, best.flatten() + first_anchor).view({best.size(0), -1, 4});
    const Tensor decoded = decode_boxes(gather_rows(level.deltas.detach(), best).to(at::kFloat), own_anchors,
                                        {.inclusive = window.inclusive});
    const Selection kept = suppress(clip_boxes(decoded, window.limit), all_scores.gather(1, best), config, form);
    boxes.push_back(kept.boxes);
    scores.push_back(kept.scores);
    unsettled.push_back(kept.nms_unsettled);
    first_anchor += level.logits.size(1);
  }
  Selection proposals =
      take_best({.boxes = at::cat(boxes, 1), .scores = at::cat(scores, 1), .nms_unsettled = at::stack(unsettled).sum()},
                config.results);
  proposals.classes.reset();
  return proposals;
}

Selection detect(const BoxOutput& output, const Tensor& proposals, BoxWindow window, const NmsConfig& config,
                 Form form) {
  const auto by_class = [&](const Tensor& rows) {  // [B * P, K, ...] to [B, K - 1, P, ...]
    return rows.to(at::kFloat).slice(1, 1).unflatten(0, proposals.sizes().slice(0, 2)).transpose(1, 2);
  };
  const Tensor all_scores = by_class(output.logits.softmax(1));
  const Tensor best = top_indices(all_scores, config.candidates);  // [B, K - 1, T]
  const Tensor own_proposals = gather_rows(proposals.unsqueeze(1).expand({-1, best.size(1), -1, -1}), best);
  const Tensor decoded =
      decode_boxes(gather_rows(by_class(output.deltas), best), own_proposals, box_head_code(window.inclusive));
  const Selection kept = suppress(clip_boxes(decoded, window.limit), all_scores.gather(2, best), config, form);
  Selection detections = take_best(
      {.boxes = kept.boxes.flatten(1, 2), .scores = kept.scores.flatten(1), .nms_unsettled = kept.nms_unsettled},
      config.results);
  detections.classes = detections.classes.div(best.size(2), "floor") + 1;
  return detections;
}

}  // namespace headway
