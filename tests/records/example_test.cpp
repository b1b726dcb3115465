#include "records/example.h"

#include <rapidcheck.h>

#include "base/bytes.h"
#include "records/tfrecord.h"
#include "support/helpers.h"

namespace headway {
namespace {

using namespace std::string_literals;

TEST(TfRecord, FramesThePublishedExamples) {
  EXPECT_EQ(crc32c("123456789"), 0xE3069283);
  EXPECT_EQ(frame_record("abc"), "\x03\0\0\0\0\0\0\0\xb0\x99\x49\x0e\x61\x62\x63\x6e\x57\xf1\x21"s);
  EXPECT_EQ(frame_record(""), "\0\0\0\0\0\0\0\0\x29\x03\x98\x07\xd8\xea\x82\xa2"s);
}

TEST(Example, ReadsBackWhatItBuilt) {
  seed_property_tests();
  EXPECT_TRUE(rc::check([](const std::vector<std::int64_t>& integers, const std::vector<float>& floats,
                           const std::vector<std::string>& texts) {
    ExampleBuilder builder;
    builder.add_integers("i", integers);
    builder.add_floats("f", floats);
    builder.add_bytes("b", {texts.begin(), texts.end()});
    const std::string payload = builder.serialize();
    const Example example(payload);
    return std::ranges::equal(example.integers("i"), integers) && std::ranges::equal(example.floats("f"), floats) &&
           std::ranges::equal(example.bytes("b"), texts);
  }));
}

TEST(Example, AcceptsUnpackedListsAndLetsTheLastEntryWin) {
  ExampleBuilder earlier;
  earlier.add_integers("k", {9});
  const std::string payload = earlier.serialize() + "\x0a\x0d\x0a\x0b\x0a\x01k\x12\x06\x1a\x04\x08\x01\x08\x02";
  const Example example(payload);
  EXPECT_THAT(example.integers("k"), ElementsAre(1, 2));
  EXPECT_THAT(error_of([&] { return example.floats("k"); }), HasSubstr("k holds int64 values, not float"));
  EXPECT_THAT(error_of([&] { return example.required_bytes("image"); }), HasSubstr("their keys are: k"));
}

TEST(Example, ParsesOrRefusesEverySpoiltByte) {
  ExampleBuilder builder;
  builder.add_integers("i", {1, -1});
  builder.add_floats("f", {1, 2});
  builder.add_bytes("b", {"x"});
  const std::string clean = builder.serialize();
  int refused = 0;
  for (std::size_t trial = 0; trial < clean.size() * 256; ++trial) {
    std::string payload = clean;
    payload[trial / 256] = static_cast<char>(trial % 256);
    refused += error_of([&] { return Example(payload); }).starts_with("the record is not a tf.train.Example") ? 1 : 0;
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace headway
