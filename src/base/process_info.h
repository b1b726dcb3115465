#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace headway {

// The kernel's letter for a process or thread: R, S, D, T and so on. 0 if there is none.
char process_state(pid_t pid);

// Names a process for good: no other has this name, on any machine or after any boot. Empty once it has ended.
std::string process_identity(pid_t pid);
// Empty if it ran where this process cannot see: on another machine, in another container, or before a boot.
std::optional<bool> is_running(const std::string& identity);

// From waitpid's status: "exited with 3", "was ended by signal 9 (SIGKILL)".
std::string describe_ending(int wait_status);

}  // namespace headway
