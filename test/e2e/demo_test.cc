#include <catch2/catch.hpp>

#include "test/harness/harness.h"

namespace basalt::harness {
namespace {

TEST_CASE("the demo tells its story in order", "[slow]") {
  const auto workspace = Must(sandbox::Workspace::Create());
  const std::string story = Must(workspace->Run({BuiltProgram("basalt-demo")}, absl::Minutes(5)));
  INFO(story);

  size_t position = 0;
  for (const char* words :
       {"vision/finetune runs with 32 GPUs in rack-", "$ basalt node list", "124/128", "reports a checkpoint",
        "loses the least work", "to make room for speech/urgent", "It has saved",
        "speech/urgent runs in rack-", "BASALT_RESTORE_PATH=s3://runs/finetune/step-4017",
        "Evictions:", "no other job was touched"}) {
    CAPTURE(words);
    position = story.find(words, position);
    REQUIRE(position != std::string::npos);
  }
}

}  // namespace
}  // namespace basalt::harness
