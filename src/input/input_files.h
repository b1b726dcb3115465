#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/coco.h"

namespace headway {

struct InputFile {
  std::string path;
  std::int64_t id = 0;
  ImageSize listed_size;  // In the annotations, if there are any and they say.
  std::string stem;       // The name without its ending, made unique among the files.
};

// What files, folders and patterns name, each once. Of a folder, the files with one of the `endings`, which are in
// lower case, but for those that `predict` wrote. Throws UserError if there are none.
std::vector<InputFile> list_input_files(FileSystem& files, const std::vector<std::string>& inputs,
                                        const std::vector<std::string>& endings);

// The images that files, folders and patterns name. With `annotations`, only those that it lists, under its ids.
// Without, ids are the files' names if all are distinct numbers, as COCO's are, and else count from 1.
// Throws UserError if there are none.
std::vector<InputFile> list_image_files(FileSystem& files, const std::vector<std::string>& inputs,
                                        const CocoDataset* annotations);

}  // namespace headway
