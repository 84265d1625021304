#pragma once

#include <cstddef>
#include <cstdint>

namespace basalt {

// How a session bounds its work. It counts steps and not time, so that the same input gives the same plan.
// Only tests change these, to compare each shortcut with the plain computation.
struct Tuning {
  // For the searches of one action, in steps of about a quarter of a microsecond. A search that has begun is
  // finished, and the others are put off until the next session.
  int64_t search_budget = 20'000;
  // How many of the jobs whose search is due one session looks at.
  int searches_resumed = 128;
  // With fewer possible victims than this, a search reads them all and uses no index.
  int64_t indexed_victims = 256;
  // Freed resources that fit more jobs than this wake them one by one.
  size_t jobs_woken_at_once = 32;
};

}  // namespace basalt
