#pragma once

// A `flow.volcano.sh` JobFlow and JobTemplate as their users wrote them, and the Jobs that are made of them.

#include <optional>
#include <string>
#include <vector>

#include "scheduler/controllers/job/api/metadata.h"

namespace basalt::flow {

inline constexpr kube::Resource kJobFlows{"flow.volcano.sh/v1alpha1", "JobFlow", "jobflows", true};
inline constexpr kube::Resource kJobTemplates{"flow.volcano.sh/v1alpha1", "JobTemplate", "jobtemplates",
                                              true};

// Labels and annotations of a step's Job. Their values are `<namespace>.<name>`.
inline constexpr absl::string_view kCreatedByFlow = "volcano.sh/createdByJobFlow";
inline constexpr absl::string_view kCreatedByTemplate = "volcano.sh/createdByJobTemplate";

// Holds once all pods of a target's task have got this far.
struct TaskProbe {
  std::string task;
  bool succeeded = false;  // Otherwise running is enough.
};

struct Step {
  std::string name;  // Also its JobTemplate's.
  std::string job;   // `<flow>-<step>`.
  std::vector<std::string> targets;
  std::vector<TaskProbe> probes;
  Json patch;  // A part of a Job's spec, or null.
};

struct FlowSpec {
  std::string JobName(absl::string_view step) const;

  jobs::Metadata meta;
  std::vector<Step> steps;
  bool deletes_jobs = false;  // Once it has succeeded.

  std::string fault;                  // Why no step can start, beginning with the field. Empty if they can.
  std::vector<std::string> warnings;  // Probes that are not made.
};

struct JobTemplate {
  jobs::Metadata meta;
  Json spec;
  std::vector<std::string> jobs;  // `status.jobDependsOnList`.
};

FlowSpec DecodeJobFlow(JsonView object);
JobTemplate DecodeJobTemplate(JsonView object);

Json JobManifest(const FlowSpec& flow, const Step& step, const JobTemplate& job_template);

// The JobTemplate in its own namespace that a Job says it was made of. Empty if there is none.
std::string TemplateOf(const jobs::Metadata& job);

// The Job without its TTL, and with DeleteCluster in place of DeleteSelf. Nothing if it has neither.
std::optional<Json> WithoutSelfDeletion(JsonView job);

}  // namespace basalt::flow
