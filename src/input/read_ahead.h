#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "input/sample_cache.h"
#include "input/shard_set.h"

namespace headway {

// Fetches the records of coming samples from a bucket, many requests at once and within a budget of bytes. Records that
// are neighbours in their file share a request, and no other bytes are asked for. Borrows the shards and the cache.
class ReadAhead {
 public:
  using RecordOf = std::function<std::int64_t(std::int64_t ticket)>;

  // It passes over the records that `cache` holds, if that is not null.
  ReadAhead(const ShardSet& shards, std::int64_t tickets, RecordOf record_of, std::int64_t budget_bytes,
            SampleCache* cache);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() { close(); }

  // Each ticket must ask once. It gets its framed record if that came intact, and else no bytes, so that it reads the
  // record itself. Empty after close(). Throws what the request threw.
  std::optional<std::string> take(std::int64_t ticket);
  void close();

 private:
  // One request.
  struct Run {
    const ShardSet::File* file;
    std::vector<Extent> records;  // Each begins where the one before ends.
    std::int64_t first_ticket, tickets = 0;
    std::string bytes;
    std::exception_ptr failure;
    bool has_arrived = false;

    [[nodiscard]] Extent extent() const { return {records.front().begin, records.back().end}; }
  };
  struct Claim {
    std::shared_ptr<Run> run;
    Extent record;
  };

  void plan();
  void fetch(Run& run) const;
  void run_thread();

  const ShardSet& shards_;
  std::int64_t tickets_;
  RecordOf record_of_;
  std::int64_t stretch_bytes_;  // What is planned at a time. Two such are held at most.
  SampleCache* cache_;

  std::mutex mutex_;
  std::condition_variable has_work_, has_arrivals_;
  std::int64_t planned_ = 0, held_bytes_ = 0;
  std::int64_t ramp_bytes_ = 8 << 20;     // Stretches start small, or the first batch would wait for a whole window.
  std::map<std::int64_t, Claim> claims_;  // By ticket.
  std::deque<std::shared_ptr<Run>> queue_;
  bool is_closed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace headway
