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
       {"All of train is running", "node-1: train-", "urgent is submitted", "Nothing is evicted yet",
        "cooldown", "is evicted from node-", "All of urgent is running", "urgent-task-",
        "3 workers made room for 3 urgent pods"}) {
    CAPTURE(words);
    position = story.find(words, position);
    REQUIRE(position != std::string::npos);
  }
}

}  // namespace
}  // namespace basalt::harness
