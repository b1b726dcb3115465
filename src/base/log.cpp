#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

namespace headway {
namespace {

std::atomic<std::int64_t> own_rank = 0;

template <typename Sink>
void write_line(const std::string& line) {
  static spdlog::logger logger = [] {
    spdlog::logger made("headway", std::make_shared<Sink>());
    made.set_pattern("%v");
    made.flush_on(spdlog::level::info);
    return made;
  }();
  clear_progress_line();
  logger.log(spdlog::level::info, line);
}

}  // namespace

void log_as_rank(std::int64_t rank) { own_rank = rank; }

void log_info(const std::string& message) {
  if (own_rank == 0) write_line<spdlog::sinks::stderr_sink_mt>(message);
}

void log_warning_of_rank(const std::string& message) {
  const std::string rank = own_rank == 0 ? "" : "on rank " + std::to_string(own_rank) + ", ";
  write_line<spdlog::sinks::stderr_sink_mt>("warning: " + rank + message);
}

void log_warning(const std::string& message) { log_info("warning: " + message); }

void log_error(const Error& error) {
  std::string text = std::string("error: ") + error.what();
  if (!error.where().empty()) text += "\n   at: " + error.where();
  if (!error.hint().empty()) text += "\n hint: " + error.hint();
  write_line<spdlog::sinks::stderr_sink_mt>(text);
}

void print_result(const std::string& line) {
  if (own_rank == 0) write_line<spdlog::sinks::stdout_sink_mt>(line);
}

void clear_progress_line() {
  if (isatty(STDERR_FILENO) != 0) std::fputs("\r\033[K", stderr);
}

}  // namespace headway
