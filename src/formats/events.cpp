#include "formats/events.h"

#include <unistd.h>

#include <chrono>
#include <protozero/pbf_writer.hpp>

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "records/tfrecord.h"

namespace headway {
namespace {

// Field numbers of Event, Summary and Summary.Value.
constexpr int kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5;
constexpr int kValue = 1;
constexpr int kTag = 1, kSimpleValue = 2;

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string version_event() {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kWallTime, wall_time());
  event.add_string(kFileVersion, "brain.Event:2");
  return bytes;
}

std::string scalars_event(std::int64_t step, const Scalars& scalars) {
  std::string summary;
  protozero::pbf_writer values(summary);
  for (const auto& [tag, number] : scalars) {
    protozero::pbf_writer value(values, kValue);
    value.add_string(kTag, tag);
    value.add_float(kSimpleValue, static_cast<float>(number));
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

void EventWriter::write(std::int64_t step, const Scalars& scalars) {
  try {
    files_.append(path_, (started_ ? "" : frame_record(version_event())) + frame_record(scalars_event(step, scalars)));
    started_ = true;
  } catch (const Error& error) {
    if (!warned_) log_warning(concat("TensorBoard will miss some steps: ", error.what(), " (", error.where(), ")"));
    warned_ = true;
  }
}

}  // namespace headway
