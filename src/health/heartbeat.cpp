#include "health/heartbeat.h"

#include <nlohmann/json.hpp>

#include "base/process.h"

namespace headway {
namespace {

std::string line_of(const nlohmann::json& message) {
  return message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace

void Heartbeat::send(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  write_all(fd_, line);
}

void Heartbeat::phase(const std::string& name) { send(line_of({{"phase", name}})); }

void Heartbeat::claimed() { send(line_of({{"claimed", true}})); }

void Heartbeat::position(std::int64_t step, std::int64_t total_steps) {
  send(line_of({{"step", step}, {"total_steps", total_steps}}));
}

void Heartbeat::stepped(std::int64_t step, double seconds) { send(line_of({{"step", step}, {"seconds", seconds}})); }

void Heartbeat::saved() { send(line_of({{"saved", true}})); }

void Heartbeat::metrics(const Scalars& values) { send(line_of({{"metrics", values}})); }

void Heartbeat::wrote(const std::string& path) { send(line_of({{"file", path}})); }

void Heartbeat::failed(const std::string& code, const Error& error) {
  const std::string message = error.what() + (error.where().empty() ? "" : " (" + error.where() + ")");
  send(line_of({{"failure", {{"code", code}, {"message", message}, {"hint", error.hint()}}}}));
}

}  // namespace headway
