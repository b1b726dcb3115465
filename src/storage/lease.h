#pragma once

#include <atomic>
#include <string>
#include <thread>

#include "storage/file_system.h"

namespace headway {

// A hold on a file where there are no locks: its holder rewrites it every few seconds. A bucket cannot compare and
// swap through Arrow, so of two that start at the same moment, one may only notice at its next renewal.
class Lease {
 public:
  static constexpr double kSeconds = 30;

  // Waits for the lease of a holder on another machine to run out. Throws UserError if it is renewed instead.
  Lease(FileSystem& files, std::string path, double seconds = kSeconds);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Throws UserError if it has become another's.
  void require_held() const;
  static bool is_held(FileSystem& files, const std::string& path);

 private:
  void await_expiry() const;
  void write();
  void renew();

  FileSystem& files_;
  std::string path_, identity_;
  double seconds_;
  std::int64_t renewals_ = 0;
  std::atomic<bool> is_lost_ = false;
  std::jthread renewer_;
};

}  // namespace headway
