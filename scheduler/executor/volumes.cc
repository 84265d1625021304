#include "scheduler/executor/volumes.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/codec/storage.h"
#include "scheduler/kube/errors.h"

namespace basalt {

Detached CarryOutVolumeOrder(const Context& context, VolumeOrder order) {
  co_await context.api.Turn(Rank::kPlan);
  kube::Request request = codec::OrderVolume(order);
  const kube::Reply reply = co_await context.api.Send(request);
  if (reply.ok() || absl::IsAborted(reply.status()) || kube::IsTransient(reply.status())) co_return;
  const std::string message = absl::StrCat("cannot have the claim bound for node ", order.node.view(), ": ",
                                           reply.status().message());
  log::Warning("%s: %s", order.claim.str(), message);
  context.recorder.Record({kube::kClaims,
                           {order.claim.ns.str(), order.claim.name.str()},
                           order.claim_uid,
                           kube::Event::Type::kWarning,
                           "FailedBinding",
                           message});
}

}  // namespace basalt
