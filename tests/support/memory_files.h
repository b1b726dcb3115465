#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "storage/file_system.h"

namespace headway {

// A file system in memory that fails on request.
class MemoryFiles final : public FileSystem {
 public:
  struct PowerCut {};
  enum class Fault : std::uint8_t {
    kPowerCut,  // Every change throws PowerCut, so no clean-up takes effect.
    kDiskFull,  // Writes throw IoError, and removals still work.
  };

  // Lets `changes` more changes through, and then fails until heal().
  void fail_after(int changes, Fault fault);
  void heal();
  // The next `count` files that are opened cannot be read.
  void fail_reads(int count) { failing_opens_ = count; }
  // Called before each file is opened.
  std::function<void(const std::string& path)> on_open;

  // The bytes of a file, to spoil or to compare.
  std::map<std::string, std::string> contents;
  // What a faulty page cache gives in place of a file's contents.
  std::map<std::string, std::string> cached;
  // Open files then read `contents` itself and not a copy, which must stay as it is meanwhile.
  bool lends_contents = false;

  std::optional<FileInfo> stat(const std::string& path) override;
  std::vector<std::string> list(const std::string& folder) override;
  std::unique_ptr<ReadableFile> open(const std::string& path, Caching caching = Caching::kNormal) override;
  std::unique_ptr<StagedFile> stage(const std::string& path) override;
  void append(const std::string& path, std::string_view bytes) override;
  void remove(const std::string& path) override;

 private:
  class Staged;
  void count_change(bool takes_space);

  std::recursive_mutex mutex_;
  std::optional<int> changes_left_;
  Fault fault_ = Fault::kPowerCut;
  int failing_opens_ = 0;
};

}  // namespace headway
