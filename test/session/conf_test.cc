#include <catch2/catch.hpp>

#include "scheduler/session/conf/profile.h"
#include "test/support/confs.h"

namespace basalt::test {
namespace {

using Catch::Matchers::Contains;
using Catch::Matchers::StartsWith;

std::string Refusal(const std::string& conf) { return std::string(Profile::Load(conf).status().message()); }

std::unique_ptr<Profile> Accepted(const std::string& conf) {
  REQUIRE(Refusal(conf).empty());
  return Profile::Load(conf).value();
}

std::string OnlyWarning(const std::string& conf) {
  const std::vector<std::string> warnings = Accepted(conf)->warnings();
  REQUIRE(warnings.size() == 1);
  return warnings[0];
}

// The plugin's entry starts on line 4.
std::string WithPlugin(const std::string& entry) {
  return "actions: allocate\ntiers:\n- plugins:\n  - " + entry;
}

}  // namespace

TEST_CASE("the shipped confs load without a warning") {
  CHECK(Accepted(ShippedConf(GENERATE("default", "cooldown", "checkpoint", "capacity", "sla", "gpu-cluster")))
            ->warnings()
            .empty());
  CHECK(Profile::BuiltInConf() == ShippedConf("default"));
}

TEST_CASE("Volcano's compiled-in conf loads") {
  const auto policy = Accepted(R"(
actions: "enqueue, allocate, backfill"
tiers:
- plugins: [{name: priority}, {name: gang}, {name: conformance}]
- plugins: [{name: overcommit}, {name: drf}, {name: predicates}, {name: proportion}, {name: nodeorder}]
)");
  CHECK(policy->warnings().empty());
  CHECK(policy->steps().size() == 3);
  CHECK(policy->hooks().job_orders.size() == 3);
}

TEST_CASE("an unknown name is refused with its line and the nearest valid one") {
  CHECK_THAT(Refusal(WithPlugin("name: cpd")),
             StartsWith("line 4: unknown plugin \"cpd\"") && Contains("\"cdp\""));
  CHECK_THAT(Refusal("\nactions: enqueue, alocate"),
             StartsWith("line 2: unknown action \"alocate\"") && Contains("\"allocate\""));
}

TEST_CASE("broken syntax and wrong types are refused with their line") {
  const auto [conf, start] = GENERATE(table<std::string, std::string>({
      {"actions: allocate\ntiers: [\n  {", "line 3: not valid YAML"},
      {"", "line 1: \"actions\" is missing"},
      {"just text", "line 1: the conf must be a map"},
      {"actions: [allocate]", "line 1: \"actions\" must be a single value"},
      {"actions: allocate\ntiers: gang", "line 2: \"tiers\" must be a list"},
      {WithPlugin("gang"), "line 4: an entry of \"plugins\" must be a map"},
      {WithPlugin("arguments: {}"), "line 4: an entry of \"plugins\" has no \"name\""},
      {WithPlugin("name: gang\n    enableJobOrder: perhaps"), "line 5: \"enableJobOrder\""},
      {WithPlugin("name: binpack\n    arguments:\n      binpack.weight: heavy"), "line 6: "},
      {WithPlugin("name: cdp\n    arguments:\n      cdp.defaultCooldown: [1m]"), "line 6: "},
      {"&a {actions: allocate, <<: *a}", "line 1: \"<<\" merges too many maps"},
      {"actions: allocate\n---\ntiers: []", "line 3: a second document"},
  }));
  CHECK_THAT(Refusal(conf), StartsWith(start));
}

TEST_CASE("a conf means the same however an editor has saved it") {
  const std::string conf = GENERATE(
      as<std::string>(),
      "actions: allocate\r\ntiers:\r\n- plugins:\r\n  - name: gang\r\n    enableJobOrder: false\r\n",
      "# Old Mac\ractions: allocate\rtiers:\r- plugins:\r  - name: gang\r    enableJobOrder: false\r",
      "\xEF\xBB\xBF" + WithPlugin("{name: gang, enableJobOrder: False}"),
      "# Réglé à l'œil\n---\n---\n" + WithPlugin("{name: gang, enableJobOrder: no}  # ça va\n---\n"),
      WithPlugin("<<: &off {enableJobOrder: 'false'}\n    name: gang"),
      R"({"actions": "allocate", "tiers": [{"plugins": [{"name": "gang", "enableJobOrder": false}]}]})");
  CAPTURE(conf);
  const auto policy = Accepted(conf);
  CHECK(policy->warnings().empty());
  CHECK(std::ranges::count(policy->steps(), "allocate", &Profile::Step::name) == 1);
  CHECK(policy->hooks().job_orders.empty());
  CHECK(policy->hooks().gang_rules.size() == 1);
}

TEST_CASE("a conf that is too large, too deep or repeats itself too much is refused") {
  const auto repeat = [](const std::string& text, int times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
  };
  CHECK_THAT(Refusal("actions: allocate\n" + repeat("#", 1 << 20)), Contains("larger than 1 MiB"));
  CHECK_THAT(Refusal("actions: " + repeat("allocate,", 101)), Contains("more than 100 actions"));
  CHECK_THAT(Refusal("actions: allocate\n" + repeat("key: 1\n", 1000)), Contains("more than 1000 keys"));
  CHECK_THAT(Refusal("tiers: " + repeat("[", 100'000)), StartsWith("line 1: not valid YAML"));
  const std::string plugins = "[&p {name: gang}" + repeat(", *p", 1000) + "]";
  CHECK_THAT(Refusal("actions: allocate\ntiers: [&t {plugins: " + plugins + "}" + repeat(", *t", 1000) + "]"),
             StartsWith("line 2: there are more than"));
  CHECK_THAT(Refusal(WithPlugin("{name: gang, arguments: {a: [&t " + repeat("x", 900'000) +
                                repeat(", *t", 9000) + "]}}")),
             Contains("larger than 4 MiB"));
  CHECK_THAT(Refusal("actions: allocate\n---\n,"), StartsWith("line 3: not valid YAML"));
}

TEST_CASE("unknown keys and arguments only warn") {
  CHECK_THAT(OnlyWarning("actions: allocate\ntires: []"), StartsWith("line 2") && Contains("\"tiers\""));
  CHECK_THAT(OnlyWarning(WithPlugin("{name: gang, enableJobOrdr: false}")), Contains("\"enableJobOrder\""));
  CHECK_THAT(OnlyWarning(WithPlugin("{name: gang, arguments: {gang.evictHole: false}}")),
             Contains("\"gang.evictWhole\""));
}

TEST_CASE("switches take either spelling and quoted values") {
  const std::string key = GENERATE("enableJobOrder", "enabledJobOrder");
  const std::string value = GENERATE("false", "\"false\"", "off");
  const auto policy = Accepted(WithPlugin("{name: gang, " + key + ": " + value + "}"));
  CHECK(policy->warnings().empty());
  CHECK(policy->hooks().job_orders.empty());
  CHECK(policy->hooks().gang_rules.size() == 1);
}

TEST_CASE("what Volcano has and Basalt lacks is named") {
  CHECK_THAT(OnlyWarning("actions: allocate, shuffle"), Contains("action \"shuffle\""));
  CHECK_THAT(OnlyWarning(WithPlugin("name: numa-aware")), Contains("plugin \"numa-aware\""));
  CHECK(Accepted(WithPlugin("name: numa-aware"))->may_evict());
  CHECK_FALSE(Accepted(WithPlugin("name: tdm"))->may_evict());
  CHECK(Accepted(WithPlugin("{name: tdm, enablePreemptable: false}"))->may_evict());
}

}  // namespace basalt::test
