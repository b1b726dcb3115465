#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "base/error.h"

namespace headway {
namespace {

std::atomic<int> stop_signals = 0;

sigset_t stop_signal_set() {
  sigset_t set{};
  sigemptyset(&set);
  sigaddset(&set, SIGTERM);
  sigaddset(&set, SIGINT);
  return set;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

ChildProcess::ChildProcess(const std::vector<std::string>& command, const Options& options) {
  const auto require = [&](bool succeeded) {
    if (succeeded) return;
    throw IoError("cannot start a program: " + std::generic_category().message(errno), command[0],
                  "run `make build` to install it");
  };
  require(access(command[0].c_str(), X_OK) == 0);
  const Descriptor input(memfd_create("input", MFD_CLOEXEC));
  require(pwrite(input.get(), options.input.data(), options.input.size(), 0) == std::ssize(options.input));
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0);
  pipe_ = Descriptor(ends[0]);
  const Descriptor write_end(ends[1]);

  std::vector<std::string> words = command;
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  const sigset_t blocked = stop_signal_set();
  const pid_t parent = getpid();

  pid_ = fork();
  require(pid_ >= 0);
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  dup2(input.get(), STDIN_FILENO);
  if (options.stdout_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
  dup2(write_end.get(), options.pipe_fd);
  fcntl(options.pipe_fd, F_SETFD, 0);
  execv(argv[0], argv.data());
  _exit(127);
}

ChildProcess::~ChildProcess() {
  signal(SIGKILL);
  // A process stuck in the kernel outlives even SIGKILL, so this wait has a deadline of five seconds.
  for (int tries = 0; pid_ > 0 && tries < 500 && waitpid(pid_, nullptr, WNOHANG) == 0; ++tries) usleep(10'000);
}

bool ChildProcess::read(std::string& text, int timeout_ms) {
  pollfd waiting{.fd = pipe_.get(), .events = POLLIN};
  if (poll(&waiting, 1, timeout_ms) <= 0) return true;
  std::array<char, 4096> buffer{};
  const ssize_t size = ::read(pipe_.get(), buffer.data(), buffer.size());
  if (size > 0) text.append(buffer.data(), size);
  return size != 0;
}

void ChildProcess::signal(int number) const {
  if (pid_ > 0) kill(pid_, number);
}

int ChildProcess::wait() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return status;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

std::string host_name() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

void raise_open_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::filesystem::path program_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

void catch_stop_signals() {
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, [](int) { ++stop_signals; });
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  const sigset_t set = stop_signal_set();
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
}

int stop_signal_count() { return stop_signals; }

}  // namespace headway
