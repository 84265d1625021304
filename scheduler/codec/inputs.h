#pragma once

// The kinds that plugins can name in `Plugin::Needs`. A new kind is a decoder and a row in `inputs.cc`; the
// daemon, `simulate`, `what-if` and `snapshot` all go by that table.

#include <functional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "scheduler/kube/resource.h"
#include "scheduler/model/cluster_events.h"
#include "scheduler/model/stores.h"

namespace basalt::codec {

// Puts an object that has been decoded into its store.
using StoreUpdate = std::function<void(Stores&)>;

struct InputKind {
  kube::Resource resource;
  // From a Protobuf message without its envelope, or for a custom kind from JSON text, on any thread.
  absl::StatusOr<StoreUpdate> (*decode)(absl::string_view bytes) = nullptr;
  void (*remove)(Stores& stores, const kube::ObjectKey& key) = nullptr;
  ClusterEvents events = kInputChanged;  // What a change means to waiting jobs.
  bool always = false;    // It is read under every conf, since `what-if` may be asked about another.
  bool optional = false;  // Sessions run although the API server forbids reading it, or lacks its definition.
  // False if other controllers change it as pods are placed. `simulate` and `snapshot` then leave it out.
  bool simulated = true;
};

absl::Span<const InputKind> InputKinds();
const InputKind* FindInputKind(absl::string_view kind);  // Null when unknown.

}  // namespace basalt::codec
