#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "test/harness/harness.h"

namespace basalt::harness {

// A cluster as an earlier version of Basalt left it, on a real API server. All cases share one control plane,
// on which Basalt has only the permissions of deploy/basalt.yaml.
class RestoredCluster {
 protected:
  RestoredCluster();
  ~RestoredCluster();

  // Creates the objects of a file under test/stored, with their statuses. Only two things differ from the
  // file: UIDs, which the API server chooses, and times, which are moved as if the file was saved `age` ago.
  void Restore(const std::string& file, absl::Duration age = absl::ZeroDuration());
  // Without a Lease, so that it schedules at once.
  void StartBasalt();

  // The object of that name in the default namespace, as it was restored.
  JsonView Stored(const kube::Resource& resource, const std::string& name) const;
  // The same as it is now. Null if there is none.
  Json Read(const kube::Resource& resource, const std::string& name);

  Harness& harness;
  const Journal& journal;

 private:
  // Returns the new UID.
  std::string Create(Json object);

  std::vector<Json> restored_;
  bool started_ = false;
};

}  // namespace basalt::harness
