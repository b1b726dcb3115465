#pragma once

#include <string>

#include "base/error.h"

namespace headway {

// Logs go to stderr and results to stdout. All of these are thread-safe, and a failed write is ignored.
void log_info(const std::string& message);
void log_warning(const std::string& message);
void log_error(const Error& error);
void print_result(const std::string& line);

// Every rank would say the same, so from now on any but rank 0 prints only errors and the warnings below.
void log_as_rank(std::int64_t rank);
// For trouble that a rank has on its own.
void log_warning_of_rank(const std::string& message);

// On a terminal, wipes the line that a progress bar may hold.
void clear_progress_line();

}  // namespace headway
