// basalt-faults FIRST COUNT plays so many seeded histories of faults, and names those that break a rule.
// basalt-faults SEED tells one. docs/internals/architecture.md has the rules.
#include <unistd.h>

#include <csignal>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "test/faults/history.h"

namespace basalt::faults {
namespace {

// Played twice, since a seed that did not replay would be of no use.
constexpr uint32_t kReplayEvery = 20;

std::array<char, 64> last_words{};

void SayLastWords(int signal) {
  [[maybe_unused]] const ssize_t ignored = write(STDOUT_FILENO, last_words.data(), strlen(last_words.data()));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool Passes(uint32_t seed, bool tell, Counts& counts) {
  absl::SNPrintF(last_words.data(), last_words.size(), "seed %d: Basalt crashed or hung\n", seed);
  alarm(120);
  try {
    const size_t digest = PlayHistory(seed, tell, counts);
    if (Counts again; !tell && seed % kReplayEvery == 0 && PlayHistory(seed, tell, again) != digest)
      throw Violation("it went another way the second time");
    return true;
  } catch (const std::exception& violation) {
    absl::PrintF("seed %d: %s\n", seed, violation.what());
    return false;
  }
}

}  // namespace
}  // namespace basalt::faults

int main(int argc, char** argv) {
  namespace faults = basalt::faults;
  uint32_t first = 0;
  uint32_t count = 1;
  if (argc < 2 || argc > 3 || !absl::SimpleAtoi(argv[1], &first) ||
      (argc == 3 && !absl::SimpleAtoi(argv[2], &count))) {
    absl::FPrintF(stderr, "usage: basalt-faults FIRST COUNT | basalt-faults SEED\n");
    return 2;
  }
  setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const int signal : {SIGABRT, SIGSEGV, SIGALRM}) std::signal(signal, faults::SayLastWords);

  faults::Counts counts;
  int failures = 0;
  for (uint32_t seed = first; seed - first < count; ++seed)
    failures += faults::Passes(seed, /*tell=*/argc == 2, counts) ? 0 : 1;
  absl::PrintF(
      "%d of %d histories broke a rule; %d binds, %d evictions, %d moves, %d allocations, %d releases, %d "
      "cron ticks, %d crashes\n",
      failures, count, counts.binds, counts.evictions, counts.moves, counts.allocations, counts.releases,
      counts.ticks, counts.crashes);
  return failures == 0 ? 0 : 1;
}
