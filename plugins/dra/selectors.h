#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/cel/parser.h"
#include "scheduler/model/devices.h"

namespace basalt::dra {

struct Match {
  bool matches = false;
  Symbol error;  // It is neither a yes nor a no.
};

// Evaluates CEL selectors, once for all devices that agree in what the expression has been seen to read.
class Selectors {
 public:
  // Why the expression cannot be evaluated for any device. Empty for a sound one.
  std::string FaultOf(const Symbol& expression);
  Match Test(const Symbol& expression, const Symbol& driver, const Device& device);

  int64_t evaluations() const { return evaluations_; }

 private:
  struct Program {
    absl::StatusOr<cel::Expression> parsed;
    cel::Meter::Reads reads;
    absl::flat_hash_map<std::string, Match> by_kind;
    int64_t excess_steps = 0;
  };

  Program& ProgramOf(const Symbol& expression);

  absl::flat_hash_map<Symbol, Program> programs_;
  int64_t evaluations_ = 0;
};

}  // namespace basalt::dra
