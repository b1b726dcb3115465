#include <sys/wait.h>

#include <filesystem>

#include "base/text.h"
#include "storage/pattern.h"
#include "support/helpers.h"

namespace headway {
namespace {

class LocalFiles : public testing::Test {
 public:
  ~LocalFiles() override { std::filesystem::remove_all(folder); }
  [[nodiscard]] auto entries_on_disk() const { return std::distance(std::filesystem::directory_iterator(folder), {}); }

  FileSystem& files = local_files();
  std::string folder = concat(testing::TempDir(), "headway-files-", getpid());
};

TEST_F(LocalFiles, ShowAStagedFileOnlyOnceItIsPublished) {
  files.publish(folder + "/a", "old");
  const auto staged = files.stage(folder + "/a");
  staged->append("new");
  staged->finish();
  EXPECT_EQ(files.read_all(folder + "/a"), "old");
  EXPECT_THAT(files.list(folder), ElementsAre("a"));
  staged->publish();
  EXPECT_EQ(files.read_all(folder + "/a"), "new");
  files.stage(folder + "/b")->append("dropped");
  EXPECT_EQ(entries_on_disk(), 1);
}

TEST_F(LocalFiles, ClearAwayWhatAKilledWriterStaged) {
  const pid_t child = fork();
  if (child == 0) {
    const auto staged = files.stage(folder + "/a");
    _exit(0);
  }
  siginfo_t ended{};
  waitid(P_PID, child, &ended, WEXITED | WNOWAIT);  // Not reaped yet, like a worker that died with its supervisor.
  ASSERT_EQ(entries_on_disk(), 1);
  files.publish(folder + "/./b", "");
  waitpid(child, nullptr, 0);
  EXPECT_EQ(entries_on_disk(), 1);
  EXPECT_THAT(files.list(folder), ElementsAre("b"));
}

TEST_F(LocalFiles, RefuseFoldersAndBucketsByName) {
  files.publish(folder + "/a", "");
  EXPECT_THAT(error_of([&] { return files.open(folder); }), HasSubstr("name a file, not a folder"));
  EXPECT_THAT(error_of([&] { return files.open("https://b/a"); }), HasSubstr("are gs:// and s3://"));
}

TEST(Patterns, MatchInEveryPartOfAPathAndListEachFileOnce) {
  MemoryFiles files;
  files.contents = {{"d1/train-1", ""}, {"d1/train-0", ""}, {"d2/train-0", ""}, {"d1/.train", ""}, {"x[1]/a", ""}};
  EXPECT_THAT(expand_patterns(files, {"d2/*", "d?/*train*"}), ElementsAre("d2/train-0", "d1/train-0", "d1/train-1"));
  EXPECT_THAT(expand_patterns(files, {"x[1]/*"}), ElementsAre("x[1]/a"));
}

TEST(Patterns, SayWhatToTryWhenNothingMatches) {
  MemoryFiles files;
  files.contents = {{"d/train-0", ""}};
  EXPECT_THAT(error_of([&] { return expand_patterns(files, {"d/train"}); }), HasSubstr("did you mean 'd/train-*'?"));
  EXPECT_THAT(error_of([&] { return expand_patterns(files, {"d"}); }), HasSubstr("as in 'd/*'"));
}

}  // namespace
}  // namespace headway
