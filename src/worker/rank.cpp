// The entry point for the Python host, headway_rank.py.

#include "worker/run.h"

extern "C" void headway_run_rank(const char* group, headway::XlaCall xla) { headway::run_worker(group, xla); }
