#pragma once

#include <string>

#include "test/bench/speed/scoreboard.h"

namespace basalt::bench {

// A Markdown table of the ratios of medians, each beside its target.
std::string CompareWithTargets(const Scoreboard& board);

// An SVG chart of how many times better than kube-scheduler Basalt did.
std::string PlotLead(const Scoreboard& board);

}  // namespace basalt::bench
