#pragma once

// Pods as the API server sends them.

#include <map>
#include <string>

#include "proto/k8s/core.pb.h"
#include "scheduler/codec/fields.h"
#include "scheduler/codec/pod.h"

namespace basalt::codec {

using Amounts = std::map<std::string, std::string>;

inline void Fill(Repeated<k8s::QuantityEntry>* entries, const Amounts& amounts) {
  for (const auto& [name, text] : amounts) {
    k8s::QuantityEntry& entry = *entries->Add();
    entry.set_key(name);
    entry.mutable_value()->set_text(text);
  }
}

inline void Annotate(k8s::ObjectMeta* meta, const std::string& key, const std::string& value) {
  k8s::StringEntry& entry = *meta->add_annotations();
  entry.set_key(key);
  entry.set_value(value);
}

// It is ours, has no node and has no containers yet.
struct TestPod {
  TestPod() {
    meta()->set_namespace_("ml");
    meta()->set_name("p");
    meta()->set_uid("uid-p");
    spec()->set_scheduler_name("volcano");
  }

  k8s::ObjectMeta* meta() { return proto.mutable_metadata(); }
  k8s::PodSpec* spec() { return proto.mutable_spec(); }
  k8s::PodStatus* status() { return proto.mutable_status(); }

  // They are named c0, c1 and so on, and i0, i1 if they are init containers or sidecars.
  TestPod& Container(const Amounts& requests) { return Add(spec()->mutable_containers(), "c", requests); }
  TestPod& Init(const Amounts& requests) { return Add(spec()->mutable_init_containers(), "i", requests); }
  TestPod& Sidecar(const Amounts& requests) {
    Init(requests).spec()->mutable_init_containers()->rbegin()->set_restart_policy("Always");
    return *this;
  }

  DecodedPod Decode() const { return PodDecoder({"volcano"}).Decode(proto.SerializeAsString()).value(); }

  k8s::Pod proto;

 private:
  TestPod& Add(Repeated<k8s::Container>* containers, const std::string& prefix, const Amounts& requests) {
    const std::string name = prefix + std::to_string(containers->size());
    k8s::Container& container = *containers->Add();
    container.set_name(name);
    Fill(container.mutable_resources()->mutable_requests(), requests);
    return *this;
  }
};

}  // namespace basalt::codec
