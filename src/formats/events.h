#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "media/image.h"
#include "storage/file_system.h"

namespace headway {

using Scalars = std::map<std::string, double>;

// Writes to a new TensorBoard event file in `folder`. A failed write is a warning, never an exception.
class EventWriter {
 public:
  EventWriter(FileSystem& files, const std::string& folder);
  // The pictures are tagged prediction/0, prediction/1 and so on.
  void write(std::int64_t step, const Scalars& scalars, const std::vector<Image>& predictions = {});

 private:
  FileSystem& files_;
  std::string path_;
  bool started_ = false;
  bool warned_ = false;
};

}  // namespace headway
