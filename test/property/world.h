#pragma once

#include <random>
#include <string>
#include <vector>

#include "test/support/test_cluster.h"

namespace basalt::test {

// A small, crowded cluster in which random things happen. One seed gives one history.
class World {
 public:
  // With `sharing`, queues also have shares, parents and lines, and jobs waiting times and run times.
  World(uint32_t seed, std::string conf, bool sharing, Tuning tuning = {});

  // From now on jobs arrive several at a time, and are of a few kinds.
  void BreedTwins();

  // One event, or a few at once. It runs no session.
  void Stir();

  TestCluster& cluster() { return cluster_; }
  // What has happened, for a failure's message.
  const std::string& history() const { return history_; }
  void Log(absl::string_view line);

 private:
  int Between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  bool OneIn(int odds) { return Between(1, odds) == 1; }
  template <typename Map>
  std::string AnyOf(const Map& map) {
    return std::next(map.begin(), Between(0, static_cast<int>(map.size()) - 1))->first;
  }

  void Happen();
  void PutNode();
  void PutQueue(const std::string& name);
  void AddSharing(QueueInfo& queue);
  void AddSharing(MakeJob& job);
  void AddJobs();
  void AddJob();
  void Describe(MakeJob& job);
  void DisturbPod();

  std::mt19937 random_;
  TestCluster cluster_;
  bool sharing_;
  int queues_;
  int jobs_ = 0;
  std::vector<uint32_t> kinds_;  // The seeds of their descriptions.
  std::string history_;
};

}  // namespace basalt::test
