#pragma once

// Keeps a stored PodGroup in step with the Job or workload that it was made for.

#include <string>

#include "scheduler/controllers/job/api/metadata.h"

namespace basalt::jobs {

// What a PodGroup takes from its owner.
struct GroupTemplate {
  Json spec;
  StringMap labels;
  StringMap annotations;
};

// Fingerprints of the spec that was last sent, and of what the API server stored for it. They differ if the
// definition lacks a field or a webhook changes one, and sending the same spec again would then be no use.
struct SpecWrite {
  static SpecWrite Of(const std::string& request_body, const std::string& reply_body);

  std::string sent;
  std::string stored;
};

// `stored` with the whole spec, the labels and the annotations of `wanted`. It comes back unchanged if it
// only spells the same spec differently.
//
// Others write labels and annotations on the PodGroup too. So an entry is set or removed only when the
// owner's changes, and the annotation `kInheritedKey` records what the owner had. Annotations that Basalt
// itself stores on a PodGroup are never taken from the owner.
Json ApplyTemplate(Json stored, const GroupTemplate& wanted, const SpecWrite& last = {});

}  // namespace basalt::jobs
