#include "base/text.h"
#include "cli/command.h"
#include "cli/json_output.h"
#include "convert/coco.h"
#include "convert/synthetic.h"
#include "storage/pattern.h"

namespace headway {
namespace {

using enum Command::Need;

void add_output_options(Command& command, ShardPlan& plan) {
  command.option("--output", plan.prefix, "Writes OUTPUT-00000-of-0000N.tfrecord", kRequired);
  command.option("--shards", plan.shards, "How many files (default: one for each 1,000 records)", 1, 99'999);
  command.flag("protect", plan.protect, "Also write parity (2%), from which damage heals");
}

ExitCode print_converted(const Converted& converted, bool json) {
  if (json) {
    print_json({{"records", converted.records}, {"files", converted.files}, {"skipped", converted.skipped}});
  } else {
    const std::string more = converted.files.size() > 1 ? concat(" and ", converted.files.size() - 1, " more") : "";
    print_result(concat("wrote ", count_of(converted.records, "record"), " to ", converted.files[0], more));
  }
  return ExitCode::kOk;
}

void add_coco(Command command) {
  const auto request = std::make_shared<CocoConversion>();
  const auto plan = std::make_shared<ShardPlan>();
  command.option("--images", request->images, "The folder of pictures", kRequired);
  command.option("--annotations", request->annotations, "The COCO instances file", kRequired);
  add_output_options(command, *plan);
  command.flag("include_masks", request->include_masks, "On by default; --noinclude_masks writes boxes only");
  command.flag("skip_missing", request->skip_missing, "Leave out images that are not in the folder");
  command.on_run("headway convert coco --images val2017 --annotations instances_val2017.json --output records/val",
                 [=](bool json) {
                   for (auto* path : {&request->images, &request->annotations, &plan->prefix})
                     *path = expand_home(*path);
                   return print_converted(convert_coco(local_files(), *request, *plan), json);
                 });
}

void add_synthetic(Command command) {
  const auto request = std::make_shared<SyntheticRequest>();
  const auto plan = std::make_shared<ShardPlan>();
  const auto seed = std::make_shared<std::int64_t>(0);
  command.option("--experiment", request->experiment, "The experiment that the data is for", kRequired);
  command.option("--count", request->count, "How many records", 1, 1'000'000'000, kRequired);
  add_output_options(command, *plan);
  command.option("--seed", *seed, "Give held-out data another seed (default: 0)", 0, INT64_MAX);
  command.option("--images", request->images, "Also write the pictures into this folder");
  command.on_run("headway convert synthetic --experiment maskrcnn_shapes --count 2000 --output records/train",
                 [=](bool json) {
                   for (auto* path : {&request->images, &plan->prefix}) *path = expand_home(*path);
                   request->seed = *seed;
                   return print_converted(convert_synthetic(local_files(), *request, *plan), json);
                 });
}

}  // namespace

void add_convert(Command& root) {
  Command convert = root.subcommand("convert", "Turn a data set into TFRecords");
  add_coco(convert.subcommand("coco", "From a COCO instances file and its images"));
  add_synthetic(convert.subcommand("synthetic", "Generate data for an experiment"));
}

}  // namespace headway
