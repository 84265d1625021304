#pragma once

#include <list>
#include <string>

#include "test/daemon/support/program.h"
#include "test/harness/harness.h"

namespace basalt::daemon_test {

using harness::Must;
using harness::Step;

// The fixture of a case. All cases share one control plane, and each finds it as if Basalt had never run.
// Basalt has the permissions of deploy/basalt.yaml and no more.
class Fixture {
 public:
  Fixture();
  // Prints the logs if the case was cut short.
  ~Fixture();

  // `basalt run`. Returns once it is ready.
  Program& Run(Arguments flags = {});
  // Returns at once.
  Program& Launch(Arguments arguments);

  // Null if there is no such object.
  Json Read(const kube::Resource& resource, const kube::ObjectKey& key);
  // `path` has up to three steps, such as "status.phase", and the third may contain dots. Returns the object.
  Json AwaitField(const kube::Resource& resource, const kube::ObjectKey& key, absl::string_view path,
                  absl::string_view text);
  void AwaitGone(const kube::Resource& resource, const kube::ObjectKey& key);

  // `object` is JSON, and needs no kind.
  Json Create(const kube::Resource& resource, absl::string_view ns, absl::string_view object);
  void Patch(const kube::Resource& resource, const kube::ObjectKey& key, std::string merge_patch);
  void CreatePod(const harness::Pod& pod) { harness.Do(harness::CreatePod(pod)); }
  void DeletePod(const std::string& name);

  const harness::Journal& journal() const { return harness.journal(); }
  sandbox::ControlPlane& control_plane() { return harness.sandbox().control_plane(); }

  harness::Harness& harness;

 private:
  std::list<Program> programs_;
};

// As "<status> <reason>: <message>".
std::string Condition(const Json& object, absl::string_view type);

}  // namespace basalt::daemon_test
