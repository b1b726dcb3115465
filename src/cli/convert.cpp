#include "base/text.h"
#include "cli/command.h"
#include "cli/json_output.h"
#include "convert/audio.h"
#include "convert/coco.h"
#include "convert/synthetic.h"
#include "convert/table.h"
#include "media/sound.h"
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
    print_json({{"records", converted.records},
                {"files", converted.files},
                {"skipped", converted.skipped},
                {"settings", converted.settings}});
  } else {
    const std::string more = converted.files.size() > 1 ? concat(" and ", converted.files.size() - 1, " more") : "";
    print_result(concat("wrote ", count_of(converted.records, "record"), " to ", converted.files[0], more));
    if (!converted.settings.empty()) print_result("to train on them, add to --params_override: " + converted.settings);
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

void add_table(Command command) {
  const auto request = std::make_shared<TableConversion>();
  const auto plan = std::make_shared<ShardPlan>();
  command.option("--csv", request->csv, "A table with a row for each picture", kRequired);
  command.option("--images", request->images, "The folder of pictures", kRequired);
  add_output_options(command, *plan);
  command.option("--image_column", request->image_column,
                 "The column of file names (default: image, filename, path or the like)");
  command.option("--label_columns", request->label_columns,
                 "The columns to learn, with commas between (default: all others)");
  command.option("--decimal", request->decimal, "The decimal mark, . or , (default: as the numbers show)");
  command.flag("skip_missing", request->skip_missing, "Leave out rows whose picture is not in the folder");
  command.on_run("headway convert table --csv points.csv --images photos --label_columns x,y --output records/train",
                 [=](bool json) {
                   for (auto* path : {&request->csv, &request->images, &plan->prefix}) *path = expand_home(*path);
                   return print_converted(convert_table(local_files(), *request, *plan), json);
                 });
}

void add_audio(Command command) {
  const auto request = std::make_shared<AudioConversion>();
  const auto plan = std::make_shared<ShardPlan>();
  command.option("--root", request->root, "The folder of *mixed* and *clean* WAV or FLAC files", kRequired);
  add_output_options(command, *plan);
  command.option("--sample_rate", request->sample_rate, "Of the records, in Hz", kLowestSampleRate, kHighestSampleRate,
                 kRequired);
  command.option("--seconds", request->seconds, "The length of each record; required without --test", 0.001, 1e6);
  command.flag("test", request->test, "Write each *mixed* file whole, without its clean one");
  command.flag("skip_missing", request->skip_missing, "Leave out files that have no partner");
  command.on_run("headway convert audio --root recordings --sample_rate 16000 --seconds 2 --output records/train",
                 [=](bool json) {
                   for (auto* path : {&request->root, &plan->prefix}) *path = expand_home(*path);
                   return print_converted(convert_audio(local_files(), *request, *plan), json);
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
  add_table(convert.subcommand("table", "From a CSV of numbers and a folder of images, for image_regression"));
  add_audio(convert.subcommand("audio", "From pairs of noisy and clean recordings, for audio_denoising"));
  add_synthetic(convert.subcommand("synthetic", "Generate data for an experiment"));
}

}  // namespace headway
