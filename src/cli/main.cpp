#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "cli/command.h"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then a failed write, like a full disk.
  const auto declare = [](headway::Command& root) {
    headway::add_convert(root);
    headway::add_records(root);
    headway::add_check(root);
    headway::add_train(root);
    headway::add_status(root);
    headway::add_watch(root);
    headway::add_profile(root);
    headway::add_tune(root);
    headway::add_predict(root);
    headway::add_export(root);
    headway::add_score(root);
  };
  const auto code = headway::run_command_line({argv + 1, argv + argc}, declare);
  std::fflush(nullptr);
  std::_Exit(static_cast<int>(code));  // An abandoned request to a bucket may still use what exit() would tear down.
}
