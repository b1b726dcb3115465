#include "base/stop_signals.h"

#include <atomic>
#include <initializer_list>

namespace headway {
namespace {

std::atomic<int> stop_signals = 0, latest_stop_signal = 0;

}  // namespace

sigset_t stop_signal_set() {
  sigset_t set{};
  sigemptyset(&set);
  sigaddset(&set, SIGTERM);
  sigaddset(&set, SIGINT);
  return set;
}

void catch_stop_signals() {
  for (const int number : {SIGTERM, SIGINT}) {
    std::signal(number, [](int caught) {
      latest_stop_signal = caught;
      ++stop_signals;
    });
  }
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  const sigset_t set = stop_signal_set();
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
}

int stop_signal_count() { return stop_signals; }

int last_stop_signal() { return latest_stop_signal; }

}  // namespace headway
