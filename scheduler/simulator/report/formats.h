#pragma once

// Runs of one scenario, at least one, for people and for programs.

#include <string>
#include <vector>

#include "scheduler/simulator/report/summary.h"

namespace basalt::report {

// The runs side by side, and why jobs were left waiting. With `every_job`, also a line for each job.
std::string AsText(const simulator::Scenario& scenario, const std::vector<Run>& runs, bool every_job);

std::string AsJson(const simulator::Scenario& scenario, const std::vector<Run>& runs);

// A page that needs no other file. The outcomes must have their run intervals.
std::string AsHtml(const simulator::Scenario& scenario, const std::vector<Run>& runs);

}  // namespace basalt::report
