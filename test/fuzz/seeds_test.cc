#include <catch2/catch.hpp>

#include "test/fuzz/targets.h"

namespace basalt::fuzz {

// A fuzzer that starts from refused inputs never gets past the first check.
TEST_CASE("every fuzz target accepts its seeds") {
  for (const Target& target : Targets()) {
    CHECK_FALSE(target.seeds.empty());
    for (const std::string& seed : target.seeds) {
      CAPTURE(target.name, seed);
      CHECK(target.run(seed));
    }
  }
}

}  // namespace basalt::fuzz
