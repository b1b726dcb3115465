#include "formats/events.h"

#include <unistd.h>

#include <protozero/pbf_writer.hpp>

#include "base/log.h"
#include "base/process.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/event_fields.h"
#include "records/tfrecord.h"

namespace headway {
namespace {

using namespace event_field;

std::string version_event() {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kWallTime, wall_time());
  event.add_string(kFileVersion, "brain.Event:2");
  return bytes;
}

std::string summary_event(std::int64_t step, const Scalars& scalars, const std::vector<Image>& predictions) {
  std::string summary;
  protozero::pbf_writer values(summary);
  for (const auto& [tag, number] : scalars) {
    protozero::pbf_writer value(values, kValue);
    value.add_string(kTag, tag);
    value.add_float(kSimpleValue, static_cast<float>(number));
  }
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    protozero::pbf_writer value(values, kValue);
    value.add_string(kTag, concat("prediction/", i));
    protozero::pbf_writer image(value, kImage);
    image.add_int64(kHeight, predictions[i].size.height);
    image.add_int64(kWidth, predictions[i].size.width);
    image.add_int64(kChannels, predictions[i].channels);
    image.add_string(kEncoded, encode_png(predictions[i]));
  }
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kWallTime, wall_time());
  event.add_int64(kStep, step);
  event.add_message(kSummary, summary);
  return bytes;
}

}  // namespace

EventWriter::EventWriter(FileSystem& files, const std::string& folder) : files_(files) {
  const auto now = static_cast<std::int64_t>(wall_time());
  path_ = join_path(folder, concat("events.out.tfevents.", now, ".", host_name(), ".", getpid(), ".0"));
}

void EventWriter::write(std::int64_t step, const Scalars& scalars, const std::vector<Image>& predictions) {
  try {
    files_.append(path_, (started_ ? "" : frame_record(version_event())) +
                             frame_record(summary_event(step, scalars, predictions)));
    started_ = true;
  } catch (const Error& error) {
    if (!warned_) log_warning(concat("TensorBoard will miss some steps: ", error.what(), " (", error.where(), ")"));
    warned_ = true;
  }
}

}  // namespace headway
