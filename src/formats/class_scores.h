#pragma once

#include "storage/file_system.h"

namespace headway {

// classes.json, beside an evaluation's events: how each class fared in the latest one.
struct ClassScores {
  struct Class {
    std::int64_t label = 0;
    std::string name;
    std::int64_t images = 0, correct = 0;
  };
  struct Confusion {
    std::string truth, predicted;
    std::int64_t images = 0, of = 0;  // `of` counts the true class.
  };
  std::int64_t step = 0;
  std::vector<Class> classes;         // Those that have images, the least accurate first.
  std::vector<Confusion> confusions;  // The most frequent first.
};

// Empty if there is none, or it is damaged.
std::optional<ClassScores> read_class_scores(FileSystem& files, const std::string& folder);
void write_class_scores(FileSystem& files, const std::string& folder, const ClassScores& scores);

}  // namespace headway
