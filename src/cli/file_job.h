#pragma once

#include "base/error.h"
#include "config/job.h"

namespace headway {

// Supervises a job whose result is files, and names them.
ExitCode run_file_job(Job job, bool json);

}  // namespace headway
