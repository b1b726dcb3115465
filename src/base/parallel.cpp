#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/resources.h"

namespace headway {

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& body, int threads) {
  static const int cores = available_resources().cores;
  std::atomic<std::int64_t> next = 0;
  std::mutex mutex;
  std::map<std::int64_t, std::exception_ptr> failures;
  thread_local bool is_nested = false;
  const std::int64_t helper_count =
      is_nested ? 0 : std::clamp<std::int64_t>(count - 1, 0, std::max(cores, threads) - 1);
  const auto work = [&] {
    const bool was_nested = std::exchange(is_nested, is_nested || helper_count > 0);
    for (std::int64_t index = next++; index < count; index = next++) {
      try {
        body(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        failures[index] = std::current_exception();
      }
    }
    is_nested = was_nested;
  };
  std::vector<std::jthread> helpers(helper_count);
  for (auto& helper : helpers) helper = std::jthread(work);
  work();
  helpers.clear();
  if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
}

}  // namespace headway
