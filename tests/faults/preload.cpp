// For LD_PRELOAD. Files in the folder $HEADWAY_FAULTS switch on faults that a test cannot have for real:
//   hang-read  the next read of a .tfrecord file never returns
//   disk-full  writes to files fail
//   clock      the time of day is off by the seconds in it
//   pause      "SECONDS TEXT": the worker sleeps once, after the next heartbeat that has the text

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <filesystem>
#include <fstream>

namespace {

std::string switch_path(const char* name) { return std::string(secure_getenv("HEADWAY_FAULTS")) + "/" + name; }

bool is_on(const char* name) { return access(switch_path(name).c_str(), F_OK) == 0; }

bool use_up(const char* name) { return unlink(switch_path(name).c_str()) == 0; }

template <typename Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved names.
extern "C" ssize_t pread(int fd, void* buffer, size_t count, off_t offset) {
  std::error_code ignored;
  const bool hangs =
      is_on("hang-read") &&
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), ignored).extension() == ".tfrecord" &&
      use_up("hang-read");
  if (!hangs) return original<decltype(pread)>("pread")(fd, buffer, count, offset);
  while (true) pause();
}

extern "C" ssize_t write(int fd, const void* buffer, size_t count) {
  struct stat info{};
  if (is_on("disk-full") && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_nlink > 0) {
    errno = ENOSPC;
    return -1;
  }
  const ssize_t written = original<decltype(write)>("write")(fd, buffer, count);
  double seconds = 0;
  std::string text;
  if (fd == 3 && std::ifstream(switch_path("pause")) >> seconds >> text &&
      std::string_view(static_cast<const char*>(buffer), count).find(text) != std::string_view::npos &&
      use_up("pause")) {
    usleep(static_cast<useconds_t>(seconds * 1e6));
  }
  return written;
}

extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  const int result = original<decltype(clock_gettime)>("clock_gettime")(clock, time);
  if (long offset = 0; clock == CLOCK_REALTIME && std::ifstream(switch_path("clock")) >> offset) time->tv_sec += offset;
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
