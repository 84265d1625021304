#pragma once

#include <catch2/catch.hpp>
#include <filesystem>
#include <string>
#include <vector>

#include "test/harness/harness.h"

namespace basalt::cli_test {

using Catch::Contains;
using harness::Await;
using harness::Must;
using harness::Step;
using Words = std::vector<std::string>;

struct Result {
  Json json() const { return Json::Parse(out); }

  int code = 0;
  std::string out;
  std::string err;
};

// A Volcano Job whose one task is `w`.
struct Manifest {
  std::string Yaml() const;

  std::string name;
  int replicas = 1;
  std::string resources = "cpu: 1";
  std::string spec;         // Further members, each ending in a comma.
  std::string pod;          // The same, of its pods' spec.
  std::string annotations;  // Of its pods.
  std::string ns = "default";
};

// An empty cluster, on which a case may start a Basalt that has only the rights that the install grants. All
// cases share one control plane.
class Fixture {
 protected:
  Fixture();
  ~Fixture();

  void Start(const Words& flags = {});
  // The command line then has only its kubeconfig.
  void StartBehindApiServer();
  void Stop();

  // With KUBECONFIG and BASALT_ADDRESS set to `kubeconfig` and `address`.
  Result Execute(const Words& command);
  Result Basalt(Words arguments);
  // The same, while it runs. Its output includes its errors.
  std::unique_ptr<sandbox::Process> InBackground(Words arguments);
  // Its output, if it succeeds.
  std::string Ok(const Words& arguments);

  void Apply(const std::string& yaml) { Must(plane.Apply("---\n" + yaml)); }
  std::string Write(const std::string& name, const std::string& text);
  // Creates the Job, and waits until its status has these words in its phase or its message.
  void Submit(const Manifest& job, const std::string& words = "Running");
  void AwaitStatus(const kube::ObjectKey& job, const std::string& words);
  // A kubeconfig of a new account in `ns`, which has a Role with these rules there.
  std::string Tenant(const std::string& ns, const std::string& name, const std::string& rules);
  // Returns the path of a link to the program.
  std::string Link(const std::string& name);

  harness::Harness& harness;
  const harness::Journal& journal;
  sandbox::ControlPlane& plane;
  std::string kubeconfig;
  // While no Basalt runs it is a port that the scene holds, and on which it does not listen.
  std::string address;

 private:
  int closed_socket_ = -1;
  std::string closed_address_;
  bool running_ = false;
};

// With each run of white space as one space, so that a table's widths do not matter.
std::string Squeezed(const std::string& text);

std::string QueueYaml(const std::string& name, const std::string& spec);

}  // namespace basalt::cli_test
