#pragma once

#include <csignal>

namespace headway {

// SIGTERM and SIGINT.
sigset_t stop_signal_set();
// From now on SIGTERM and SIGINT are only counted, and a closed pipe or a file size limit is a failed write.
void catch_stop_signals();
int stop_signal_count();
// The latest of the two.
int last_stop_signal();

}  // namespace headway
