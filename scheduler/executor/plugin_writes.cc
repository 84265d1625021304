#include "scheduler/executor/plugin_writes.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/codec/inputs.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/requests.h"

namespace basalt {
namespace {

const kube::Resource* FindWritable(const std::string& kind) {
  if (kind == kube::kPods.kind) return &kube::kPods;
  const codec::InputKind* input = codec::FindInputKind(kind);
  return input != nullptr ? &input->resource : nullptr;
}

kube::Request RequestFor(const kube::Resource& resource, const Write& write) {
  const kube::ObjectKey key{write.object.ns.str(), write.object.name.str()};
  if (write.verb == Write::Verb::kCreate) return kube::Create(resource, key.ns, write.patch);
  const auto patch = write.verb == Write::Verb::kPatchStatus ? kube::PatchStatus : kube::Patch;
  return patch(resource, key, kube::PatchType::kMerge, write.patch);
}

}  // namespace

Detached PluginWriter::Send(Write write) {
  const ObjectRef subject = write.subject.value_or(write.object);
  const kube::ObjectKey subject_key{subject.ns.str(), subject.name.str()};
  const kube::Resource* kind = FindWritable(write.object.kind);
  const kube::Resource* subject_kind = FindWritable(subject.kind);
  if (kind == nullptr || subject_kind == nullptr) {
    log::Error("%s: cannot %s: plugins cannot write that kind", subject_key.ToString(), write.purpose);
    co_return;
  }
  kube::Request request = RequestFor(*kind, write);
  const std::string identity = request.target + write.patch;
  if (!under_way_.insert(identity).second) co_return;
  co_await context_.api.WaitToSend(WritePriority::kPlan);
  const kube::Reply reply = co_await context_.api.Send(request);
  under_way_.erase(identity);
  const absl::Status& status = reply.status();
  if (status.ok() || absl::IsAborted(status) || absl::IsAlreadyExists(status) || kube::IsTransient(status))
    co_return;
  const std::string message = absl::StrCat("cannot ", write.purpose, ": ", status.message());
  log::Warning("%s: %s", subject_key.ToString(), message);
  context_.recorder.Record(
      {*subject_kind, subject_key, subject.uid, kube::Event::Type::kWarning, write.failure_reason, message});
}

}  // namespace basalt
