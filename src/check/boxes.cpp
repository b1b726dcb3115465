#include "base/text.h"
#include "check/census.h"

namespace headway {
namespace {

// A few are strays. More than that is a fault of the program that wrote them.
bool is_systematic(std::int64_t count, std::int64_t of) { return count == of || (count > 2 && count * 10 > of); }

std::string hint_for(BoxFault fault) {
  if (fault == BoxFault::kFarOutside)
    return "divide x by the width and y by the height, to store edges as fractions from 0 to 1";
  if (fault == BoxFault::kReversed) return "store the smaller edge as xmin or ymin; training leaves such boxes out";
  if (fault == BoxFault::kNotFinite)
    return "a width or height of 0 in the labels does that; training leaves such boxes out";
  return fault == BoxFault::kEmpty ? "training leaves such boxes out"
                                   : "check that the labels are of these very images";
}

void check_edges(const Checking& checking, const CountedSet& set) {
  const Census& census = set.census;
  const auto report = [&](const Cases& cases, bool is_error, std::string_view text, const std::string& hint) {
    if (cases.count == 0) return;
    checking.add({.is_error = is_error,
                  .code = "bad_boxes",
                  .message = concat("in ", set.share(cases.count, census.boxes, "boxes"), ", the box ", text, " (",
                                    cases.what, ")"),
                  .where = set.shards->describe(cases.record),
                  .hint = hint});
  };
  for (int kind = Census::kFirstBoxFault + 1; kind < Census::kKinds; ++kind) {
    const auto fault = static_cast<BoxFault>(kind - Census::kFirstBoxFault);
    const Cases& cases = census.cases.at(kind);
    report(cases, fault != BoxFault::kPastEdge && is_systematic(cases.count, census.boxes), describe(fault),
           hint_for(fault));
  }
  // Only boxes near the far edge show it, and those that pass by chance fit both ways.
  const Cases& exchanged = census.cases[Census::kAxesExchanged];
  const std::int64_t others = census.cases[Census::kFirstBoxFault + static_cast<int>(BoxFault::kPastEdge)].count;
  report(exchanged, exchanged.count > 3 * others && is_systematic(exchanged.count, census.boxes),
         "passes the edge, and would fit with the width and the height exchanged",
         "divide x by the width and y by the height");
}

}  // namespace

void check_boxes(const Checking& checking, const CountedSet& set) {
  const Census& census = set.census;
  const auto report = [&](Census::Kind kind, CheckFinding finding) {
    const Cases& cases = census.cases.at(kind);
    if (cases.count == 0) return;
    finding.message = concat("in ", set.share(cases.count, census.records, "records"), ", ", finding.message,
                             cases.what.empty() ? "" : concat(" (", cases.what, ")"));
    finding.where = set.shards->describe(cases.record);
    checking.add(std::move(finding));
  };
  check_edges(checking, set);
  constexpr const char* kConvertAgain = "`headway convert` turns photographs upright, with their boxes";
  report(
      Census::kSizeDiffers,
      {.code = "size_mismatch",
       .message = "the stored size is not the image's",
       .hint = "if the images were resized after labelling, the boxes must be divided by the size that was labelled"});
  report(Census::kSizeExchanged,
         {.is_error = is_systematic(census.cases[Census::kSizeExchanged].count, census.records),
          .code = "size_mismatch",
          .message = "the stored width and height are exchanged, so the boxes may be those of a turned image",
          .hint = kConvertAgain});
  report(Census::kTurned,
         {.code = "exif_rotation",
          .message = "an EXIF orientation turns the image in a viewer, and training takes it as it is stored",
          .hint = concat("if it was labelled as a viewer shows it, the boxes are wrong; ", kConvertAgain)});
  report(Census::kCrowded,
         {.code = "too_many_boxes",
          .message = "there are more objects than training takes",
          .hint = "raise max_number_of_boxes in train_input_reader, or task.train_data.parser.max_num_instances"});
  if (census.cases[Census::kMaskless].count == 0) return;
  report(Census::kMaskless, {.is_error = true,
                             .code = "no_masks",
                             .message = "the objects have no mask (image/object/mask)",
                             .hint = "task.model.include_mask=false learns boxes only; or convert the data with masks",
                             .fixes = {setting("task.model.include_mask", "false")}});
}

}  // namespace headway
