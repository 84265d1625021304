#include "scheduler/executor/plugin_writes.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/codec/inputs.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/requests.h"

namespace basalt {

Detached CarryOutWrite(const Context& context, Write write) {
  const ObjectRef subject = write.subject.value_or(write.object);
  const kube::ObjectKey subject_key{subject.ns.str(), subject.name.str()};
  const codec::InputKind* kind = codec::FindInputKind(write.object.kind);
  const codec::InputKind* subject_kind = codec::FindInputKind(subject.kind);
  if (kind == nullptr || subject_kind == nullptr) {
    log::Error("%s: cannot %s: plugins cannot write that kind", subject_key.ToString(), write.purpose);
    co_return;
  }
  co_await context.api.WaitToSend(WritePriority::kPlan);
  const auto patch = write.to_status ? kube::PatchStatus : kube::Patch;
  const kube::ObjectKey key{write.object.ns.str(), write.object.name.str()};
  kube::Request request = patch(kind->resource, key, kube::PatchType::kMerge, write.patch);
  const kube::Reply reply = co_await context.api.Send(request);
  if (reply.ok() || absl::IsAborted(reply.status()) || kube::IsTransient(reply.status())) co_return;
  const std::string message = absl::StrCat("cannot ", write.purpose, ": ", reply.status().message());
  log::Warning("%s: %s", subject_key.ToString(), message);
  context.recorder.Record({subject_kind->resource, subject_key, subject.uid, kube::Event::Type::kWarning,
                           write.failure_reason, message});
}

}  // namespace basalt
