#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace headway {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

// Another program with a pipe back to us. It is killed when this object, or the thread that made it, ends.
// It starts with SIGTERM and SIGINT blocked, so that none is lost before it has its handlers.
class ChildProcess {
 public:
  struct Options {
    std::string input;  // Its whole standard input.
    int pipe_fd = 1;    // The descriptor on which it writes to us.
    bool stdout_to_stderr = false;
  };
  ChildProcess(const std::vector<std::string>& command, const Options& options);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Appends what arrives within the timeout to `text`. False once the pipe is closed.
  bool read(std::string& text, int timeout_ms);
  void signal(int number) const;
  // Blocks until it ends, and returns waitpid's status.
  int wait();

 private:
  pid_t pid_ = 0;
  Descriptor pipe_;
};

// False if a write fails, with the reason in errno.
bool write_all(int fd, std::string_view bytes);
std::string host_name();
// To the most that the system allows this process.
void raise_open_file_limit();

// The folder of the running program, which also holds the worker and the Python interpreter.
std::filesystem::path program_folder();

// From now on SIGTERM and SIGINT are only counted, and a closed pipe or a file size limit is a failed write.
void catch_stop_signals();
int stop_signal_count();

}  // namespace headway
