#include "support/memory_files.h"

#include <set>

#include "base/bytes.h"
#include "base/error.h"

namespace headway {
namespace {

class Readable final : public ReadableFile {
 public:
  Readable(const std::string& bytes, bool borrows, bool fails)
      : copy_(borrows ? "" : bytes), bytes_(borrows ? bytes : copy_), fails_(fails) {}
  [[nodiscard]] std::int64_t size() const override { return std::ssize(bytes_); }
  std::size_t read(std::int64_t offset, std::span<char> out) const override {
    if (fails_) throw IoError("input/output error");
    return offset < size() ? bytes_.copy(out.data(), out.size(), offset) : 0;
  }

 private:
  std::string copy_;
  std::string_view bytes_;
  bool fails_;
};

}  // namespace

class MemoryFiles::Staged final : public StagedFile {
 public:
  Staged(MemoryFiles& files, std::string path) : files_(files), path_(std::move(path)) {}
  void append(std::string_view bytes) override {
    files_.count_change(true);
    bytes_ += bytes;
  }
  void finish() override {}
  void publish() override {
    const std::scoped_lock lock(files_.mutex_);
    files_.count_change(true);
    files_.contents[path_] = bytes_;
  }

 private:
  MemoryFiles& files_;
  std::string path_, bytes_;
};

void MemoryFiles::fail_after(int changes, Fault fault) {
  changes_left_ = changes;
  fault_ = fault;
}

void MemoryFiles::heal() { changes_left_.reset(); }

void MemoryFiles::count_change(bool takes_space) {
  const std::scoped_lock lock(mutex_);
  if (!changes_left_ || (*changes_left_)-- > 0) return;
  if (fault_ == Fault::kPowerCut) throw PowerCut();
  if (takes_space) throw IoError("no space left on device");
}

std::optional<FileInfo> MemoryFiles::stat(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (contents.contains(path))
    return FileInfo{.size = std::ssize(contents[path]), .modified_ns = lends_contents ? 0 : crc32c(contents[path])};
  return list(path).empty() ? std::nullopt : std::optional(FileInfo{.is_folder = true});
}

std::vector<std::string> MemoryFiles::list(const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  const std::string prefix = join_path(folder, "");
  std::set<std::string> names;
  for (const auto& [path, bytes] : contents) {
    if (path.starts_with(prefix))
      names.insert(path.substr(prefix.size(), path.find('/', prefix.size()) - prefix.size()));
  }
  return {names.begin(), names.end()};
}

std::unique_ptr<ReadableFile> MemoryFiles::open(const std::string& path, Caching caching) {
  if (on_open) on_open(path);
  const std::scoped_lock lock(mutex_);
  if (!contents.contains(path)) throw UserError("no such file", path);
  const bool fails = failing_opens_ > 0;
  failing_opens_ -= fails ? 1 : 0;
  const bool is_cached = caching == Caching::kNormal && cached.contains(path);
  return std::make_unique<Readable>((is_cached ? cached : contents)[path], lends_contents, fails);
}

std::unique_ptr<StagedFile> MemoryFiles::stage(const std::string& path) {
  return std::make_unique<Staged>(*this, path);
}

void MemoryFiles::append(const std::string& path, std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  count_change(true);
  contents[path] += bytes;
}

void MemoryFiles::remove(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  count_change(false);
  contents.erase(path);
}

}  // namespace headway
