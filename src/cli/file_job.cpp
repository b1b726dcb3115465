#include "cli/file_job.h"

#include "base/text.h"
#include "cli/json_output.h"
#include "health/supervisor.h"
#include "storage/pattern.h"

namespace headway {

ExitCode run_file_job(Job job, bool json) {
  for (auto* path : {&job.model_dir, &job.output, &job.annotations}) *path = expand_home(*path);
  const Supervised ended = supervise(job, {.max_restarts = 0}, json);
  const std::vector<std::string>& files = ended.files;
  if (json) {
    Json errors = Json::array();
    for (const Reason& reason : ended.status.reasons)
      errors.push_back({{"code", reason.code}, {"message", reason.message}, {"hint", reason.hint}});
    print_json({{"files", files}, {"errors", errors}});
  } else if (!files.empty()) {
    const std::string others =
        concat(", and ", count_of(std::ssize(files) - 1, "other file"), " such as ", files.front());
    print_result(concat("wrote ", files.back(), files.size() > 1 ? others : ""));
  }
  return ended.code;
}

}  // namespace headway
