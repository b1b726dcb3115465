#include "base/descriptor.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace headway {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

bool read_some(int fd, std::string& text, int timeout_ms) {
  pollfd waiting{.fd = fd, .events = POLLIN};
  if (poll(&waiting, 1, timeout_ms) <= 0) return true;
  std::array<char, 16384> buffer{};
  const ssize_t size = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
  if (size > 0) text.append(buffer.data(), size);
  return size > 0;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

}  // namespace headway
