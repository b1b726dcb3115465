#pragma once

#include <map>

#include "records/file_window.h"
#include "records/shard_map.h"

namespace headway {

// Adds `stretch`, as a part of the last one if both are intact.
void append_stretch(std::vector<Stretch>& stretches, Stretch stretch);

// Follows chains of headers. To use every core, it first walks each part of a large file from the first header in it;
// such a walk counts only if a chain later arrives at its start. Borrows all that it is given.
class HeaderWalker {
 public:
  HeaderWalker(const ReadableFile& file, Depth depth, const std::function<void()>& advanced);

  // Appends the records from `offset` on, until a header fails or a record passes the file's end. Returns that place.
  std::int64_t follow(std::int64_t offset, std::vector<Stretch>& stretches);

 private:
  // To the end of the part that `offset` lies in.
  std::vector<Stretch> walk(FileWindow& window, std::int64_t offset) const;

  Depth depth_;
  const std::function<void()>& advanced_;
  FileWindow window_;
  std::map<std::int64_t, std::vector<Stretch>> walked_;  // By start.
};

}  // namespace headway
