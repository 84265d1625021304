#pragma once

#include <string>
#include <vector>

#include "scheduler/kube/client.h"

namespace basalt::harness {

// One line of a Prometheus page.
struct Sample {
  std::string Label(absl::string_view name) const;  // Empty if it has none of that name.

  std::string series;  // The name and the labels.
  double value = 0;
};

// The samples of the server's /metrics whose names start with `prefix`.
std::vector<Sample> Scrape(kube::Client& server, absl::string_view prefix);

// All that an API server has been asked to make since it started, except to Leases.
int64_t CountWrites(kube::Client& server);

}  // namespace basalt::harness
