#pragma once

#include "test/support/test_cluster.h"

namespace basalt::test {

// The rules that a plan breaks. It is judged from the stored objects alone, before it is carried out, so
// none of the scheduler's own bookkeeping is trusted.
Lines Fouls(const TestCluster& cluster, const Plan& plan);

}  // namespace basalt::test
