#include "formats/class_scores.h"

#include <nlohmann/json.hpp>

#include "base/log.h"

namespace headway {
namespace {

constexpr int kScoresVersion = 1;
constexpr const char* kScoresFile = "classes.json";

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClassScores::Class, label, name, images, correct)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClassScores::Confusion, truth, predicted, images, of)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClassScores, step, classes, confusions)

std::optional<ClassScores> read_class_scores(FileSystem& files, const std::string& folder) {
  const std::string path = join_path(folder, kScoresFile);
  if (!files.stat(path)) return std::nullopt;
  try {
    return nlohmann::json::parse(files.read_all(path)).get<ClassScores>();
  } catch (const nlohmann::json::exception&) {
    log_warning(path + " is damaged; the next evaluation writes it again");
    return std::nullopt;
  }
}

void write_class_scores(FileSystem& files, const std::string& folder, const ClassScores& scores) {
  nlohmann::json stored = scores;
  stored["format_version"] = kScoresVersion;
  files.publish(join_path(folder, kScoresFile),
                stored.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace headway
