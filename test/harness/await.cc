#include "test/harness/await.h"

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace basalt::harness {

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
}

void Await(absl::string_view what, absl::FunctionRef<bool()> holds) {
  const absl::Time deadline = absl::Now() + absl::Seconds(100);
  while (!holds()) {
    if (absl::Now() > deadline) throw std::runtime_error(absl::StrCat("gave up waiting until ", what));
    absl::SleepFor(absl::Milliseconds(20));
  }
}

}  // namespace basalt::harness
