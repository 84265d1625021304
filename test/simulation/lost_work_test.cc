#include <catch2/catch.hpp>
#include <sstream>

#include "test/bench/lost_work/study.h"

namespace basalt::bench {
namespace {

absl::StatusOr<Trace> Read(const std::string& text) {
  std::istringstream csv(text);
  return ReadTrace(csv);
}

// Jobs of mixed sizes and lengths, one every 5 minutes or so.
Trace MadeUpTrace() {
  Trace trace;
  for (int64_t row = 0; row < 400; ++row) {
    const auto draw = [row](uint64_t k, double scale) {
      return static_cast<int64_t>(Draw(99, row, k) * scale);
    };
    trace.push_back({(row * 300) + draw(0, 300), 600 + draw(1, 20'000), int64_t{1} << draw(2, 4.2)});
  }
  return trace;
}

}  // namespace

TEST_CASE("the seeded numbers are the recipe's") {
  CHECK(Draw(1, 0, 0) == Approx(0.124473).margin(1e-6));
  CHECK(Draw(1, 0, 3) == Approx(0.519432).margin(1e-6));
}

TEST_CASE("a trace is read by its columns' names, and a mistake is named") {
  const Trace trace = Read("num_gpu,duration,id,submission_time\r\n16,600,a,5\r\n\r\n").value();
  REQUIRE(trace.size() == 1);
  CHECK(MakeScenario(trace, {}).workloads[0].pods.size() == 2);
  CHECK(NodesFor(trace) == 2);
  CHECK(Read("submission_time,duration,num_gpu\n1,2,x").status().message() ==
        "line 2: num_gpu: \"x\" is not a whole number from 1 to 100000");
  CHECK(Read("submission_time,duration\n1,2").status().message() == "there is no column num_gpu");
}

TEST_CASE("on a made-up trace checkpoint awareness loses less work, and asking first less again") {
  const Trace trace = MadeUpTrace();
  const auto lost = [&trace](const std::string& conf, bool on_request) {
    return RunReplay(trace, {.on_request = on_request}, conf).value().lost_gpu_hours;
  };
  const double aware = lost(RecommendedConf(), false);
  CHECK(aware < lost(NewestFirstConf(), false));
  CHECK(lost(RecommendedConf(), true) < aware);
}

}  // namespace basalt::bench
