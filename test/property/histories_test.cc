// Random histories. `--rng-seed N` plays the N-th block of seeds instead of the first.
#include <catch2/catch.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/session/plugin.h"
#include "test/property/referee.h"
#include "test/property/world.h"

namespace basalt::test {
namespace {

constexpr uint32_t kSeeds = 240;
constexpr uint32_t kPlainSeeds = 200;  // The rest play under `capacity` and `sla`.
constexpr int kSteps = 60;
constexpr int kMostRoundsToSettle = 20;

// It has no opinion and promises nothing, so every job is tried for itself.
class Prying final : public Plugin, public JobOrder {
 public:
  std::weak_ordering CompareJobs(const SessionView& /*session*/, const Job& /*a*/,
                                 const Job& /*b*/) const override {
    return std::weak_ordering::equivalent;
  }
};
BASALT_REGISTER_PLUGIN("prying", Prying);

// A history, with every plan refereed.
class Game {
 public:
  explicit Game(uint32_t index, std::string more_conf = "", Tuning tuning = {})
      : seed_((Catch::rngSeed() * kSeeds) + index),
        more_conf_(std::move(more_conf)),
        world_(seed_, conf(), sharing(), tuning) {
    cluster().on_plan = [this](const Plan& plan) { Expect(Fouls(cluster(), plan), "fouls"); };
  }

  bool sharing() const { return seed_ % kSeeds >= kPlainSeeds; }
  std::string conf() const {
    if (sharing())
      return ShippedConf("capacity", "name: cdp", "name: cdp\n  - name: checkpoint") + more_conf_;
    return ShippedConf(seed_ % 3 == 0 ? "cooldown" : "checkpoint") + more_conf_;
  }
  void BreedTwins() { world_.BreedTwins(); }
  TestCluster& cluster() { return world_.cluster(); }
  const std::string& history() const { return world_.history(); }

  Lines Run(absl::Duration time = absl::ZeroDuration()) {
    Lines lines;
    try {
      lines = cluster().RunFor(time);
    } catch (const std::logic_error& error) {
      Expect({error.what()}, "stopped");
    }
    world_.Log(absl::StrCat("=> ", absl::StrJoin(lines, "; ")));
    return lines;
  }

  Lines Step() {
    world_.Stir();
    return Run();
  }

  void Expect(const Lines& none, const char* what) const {
    if (!none.empty())
      FAIL("seed " << seed_ << "\n" << history() << what << ": " << absl::StrJoin(none, "; "));
  }

 private:
  uint32_t seed_;
  std::string more_conf_;
  World world_;
};

void CheckRulesAndWaking(uint32_t index, Tuning tuning = {}) {
  Game game(index, "", tuning);
  for (int step = 0; step < kSteps; ++step) {
    game.Step();
    game.cluster().SetConf(game.conf());
    Lines missed = game.Run();
    // Jobs that only wait for room to free may pick other nodes each time.
    std::erase_if(missed, [](const std::string& line) { return line.starts_with("hold"); });
    game.Expect(missed, "found only when every job was woken");
  }
  SUCCEED();
}

void CheckSettling(uint32_t index) {
  Game game(index);
  for (int step = 0; step < kSteps; ++step) game.Step();
  Lines lines;
  for (int round = 0; round < kMostRoundsToSettle; ++round) {
    game.cluster().FinishAndRecreate();
    // Costs drift with time, and in another order the greedy search may find victims that it had missed.
    game.cluster().SetConf(game.conf());
    lines = game.Run(absl::Minutes(2));
  }
  game.Expect(lines, "still going on");
  game.cluster().Restart();
  game.Expect(game.Run(absl::Minutes(2)), "decided anew after a restart");
  SUCCEED();
}

}  // namespace

TEST_CASE("no plan breaks a rule, and no job sleeps through a change that would help it") {
  CheckRulesAndWaking(GENERATE(range(0U, kPlainSeeds)));
}

TEST_CASE("left alone, evictions come to an end") { CheckSettling(GENERATE(range(0U, kPlainSeeds))); }

TEST_CASE("all that holds with queue trees and reservations too") {
  const uint32_t index = GENERATE(range(kPlainSeeds, kSeeds));
  CheckRulesAndWaking(index);
  CheckSettling(index);
}

TEST_CASE("trying only the first of twins gives the plans that trying all of them gives") {
  const uint32_t index = GENERATE(range(0U, kPlainSeeds / 2), range(kPlainSeeds, kPlainSeeds + 20));
  Game lazy(index);
  Game plain(index, "  - name: prying\n");
  lazy.BreedTwins();
  plain.BreedTwins();
  for (int step = 0; step < kSteps; ++step) {
    const Lines expected = plain.Step();
    if (lazy.Step() != expected) lazy.Expect({absl::StrJoin(expected, "; ")}, "trying all gives");
  }
  SUCCEED();
}

TEST_CASE("the index of victims, and waking jobs one by one, give the plain computation's plans") {
  const Tuning tuning = GENERATE(Tuning{.indexed_victims = 0}, Tuning{.jobs_woken_at_once = 0});
  const uint32_t index = GENERATE(range(0U, kPlainSeeds / 2), range(kPlainSeeds, kPlainSeeds + 20));
  Game quick(index, "", tuning);
  Game plain(index, "", {.indexed_victims = kUnlimited, .jobs_woken_at_once = SIZE_MAX});
  for (int step = 0; step < kSteps; ++step) {
    const Lines expected = plain.Step();
    if (quick.Step() != expected)
      quick.Expect({absl::StrJoin(expected, "; ")},
                   tuning.indexed_victims == 0 ? "with no index" : "waking all");
  }
  SUCCEED();
}

TEST_CASE("with a budget of one search in each session, no rule is broken and no search is forgotten") {
  CheckRulesAndWaking(
      GENERATE(range(0U, kPlainSeeds / 4), range(kPlainSeeds, kPlainSeeds + 10)),
      {.search_budget = 1, .searches_resumed = 1, .indexed_victims = 0, .jobs_woken_at_once = 0});
}

TEST_CASE("the same history gives the same decisions") {
  const uint32_t index = GENERATE(range(0U, kPlainSeeds / 4), range(kPlainSeeds, kPlainSeeds + 10));
  // Side by side, so that their objects have different addresses.
  Game first(index);
  Game second(index);
  for (int step = 0; step < kSteps; ++step) {
    first.Step();
    second.Step();
  }
  CHECK(first.history() == second.history());
}

}  // namespace basalt::test
