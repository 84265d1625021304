#pragma once

#include <list>
#include <string>

#include "test/daemon/rig/program.h"
#include "test/stage/stage.h"

namespace basalt::rig {

using stage::Must;
using stage::Step;

// The fixture of a case. All cases share one control plane, and each finds it as if Basalt had never run.
// Basalt has the permissions of deploy/basalt.yaml and no more.
class Scene {
 public:
  Scene();
  // Prints the logs if the case was cut short.
  ~Scene();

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
  void CreatePod(const stage::Pod& pod) { stage.Do(stage::CreatePod(pod)); }
  void DeletePod(const std::string& name);

  const stage::Journal& journal() const { return stage.journal(); }
  sandbox::ControlPlane& control_plane() { return stage.sandbox().control_plane(); }

  stage::Stage& stage;

 private:
  std::list<Program> programs_;
};

// As "<status> <reason>: <message>".
std::string Condition(const Json& object, absl::string_view type);

}  // namespace basalt::rig
