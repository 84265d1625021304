#include <rapidcheck.h>

#include <catch2/catch.hpp>

#include "scheduler/model/quantity.h"

namespace basalt {

TEST_CASE("quantities are read by Kubernetes' grammar and rounded up") {
  const auto [text, millicores, bytes] = GENERATE(table<std::string, Amount, Amount>({
      {"0", 0, 0},
      {"2", 2000, 2},
      {"+2", 2000, 2},
      {"1.5", 1500, 2},
      {".5", 500, 1},
      {"5.", 5000, 5},
      {"100m", 100, 1},
      {"5n", 1, 1},
      {"1500u", 2, 1},
      {"1k", 1'000'000, 1000},
      {"1.5Ki", 1'536'000, 1536},
      {"2Gi", 2'147'483'648'000, 2'147'483'648},
      {"12e-3", 12, 1},
      {"1E3", 1'000'000, 1000},
      {"1E", kUnlimited, 1'000'000'000'000'000'000},
      {"8Ei", kUnlimited, kUnlimited},
      {"1e999", kUnlimited, kUnlimited},
      {"1e-999", 1, 1},
  }));
  CAPTURE(text);
  CHECK(ParseAmount(ResourceName::Cpu(), text).value() == millicores);
  CHECK(ParseAmount(ResourceName::Memory(), text).value() == bytes);
}

TEST_CASE("what is no amount is refused, and the error quotes it") {
  const std::string text = GENERATE("", "m", "1K", "1ki", "1.2.3", "1 Gi", "1e", "0x10", "-1", "two");
  const absl::Status status = ParseAmount(ResourceName::Memory(), text).status();
  CHECK_THAT(std::string(status.message()), Catch::Matchers::Contains("\"" + text + "\""));
}

TEST_CASE("an amount reads back as it is written") {
  CHECK(FormatResources({{ResourceName::Memory(), 4LL << 30}, {ResourceName::Cpu(), 500}}) ==
        "cpu 500m, memory 4Gi");
  CHECK(rc::check([](uint64_t bits, bool cpu) {
    const ResourceName name = cpu ? ResourceName::Cpu() : ResourceName::Memory();
    const auto amount = static_cast<Amount>(bits >> 1U);
    return ParseAmount(name, FormatAmount(name, amount)).value() == amount;
  }));
}

TEST_CASE("a tally saturates, and is exact again once the large amounts are taken back") {
  const ResourceName gpu("nvidia.com/gpu");
  CHECK(rc::check([&](uint16_t small, const std::vector<uint64_t>& large) {
    Tally tally;
    tally.Add({{gpu, small}});
    for (const uint64_t bits : large) tally.Add({{gpu, static_cast<Amount>(bits >> 1U)}});
    const bool never_wrapped = tally[gpu] >= small;
    for (const uint64_t bits : large) tally.Subtract({{gpu, static_cast<Amount>(bits >> 1U)}});
    return never_wrapped && tally.total() == Resources{{gpu, small}};
  }));
}

TEST_CASE("resources compare and combine name by name") {
  const ResourceName cpu = ResourceName::Cpu();
  const ResourceName gpu("nvidia.com/gpu");
  const Resources a{{cpu, 4}, {gpu, 1}};
  const Resources b{{cpu, 8}};
  CHECK(a.FirstAbove(b) == gpu);
  CHECK(a.Excess(b) == Resources{{gpu, 1}});
  CHECK(a.Min(b) == Resources{{cpu, 4}});
  CHECK(a.Max(b) == Resources{{cpu, 8}, {gpu, 1}});
  CHECK(a.DominantShare(b) == 0.5);
  CHECK((a + b - a) == b);
}

}  // namespace basalt
