#include "scheduler/daemon/volumes.h"

#include "absl/strings/str_cat.h"
#include "scheduler/codec/storage.h"
#include "scheduler/kube/errors.h"

namespace basalt {

void AddStorageFeeds(Feeds& feeds, Cache& cache) {
  using Id = const kube::ObjectId&;
  using Object = const kube::WireObject&;
  const auto put = [&cache](auto object) { cache.ChangeStorage().Put(std::move(object)); };
  feeds.Add(
      kube::kClaims, [](Object each) { return codec::DecodeClaim(each.protobuf); }, put,
      [&cache](Id each) { cache.ChangeStorage().RemoveClaim({Symbol(each.ns), Symbol(each.name)}); });
  feeds.Add(
      kube::kVolumes, [](Object each) { return codec::DecodeVolume(each.protobuf); }, put,
      [&cache](Id each) { cache.ChangeStorage().RemoveVolume(Symbol(each.name)); });
  feeds.Add(
      kube::kStorageClasses, [](Object each) { return codec::DecodeStorageClass(each.protobuf); }, put,
      [&cache](Id each) { cache.ChangeStorage().RemoveClass(Symbol(each.name)); });
  feeds.Add(
      kube::kCsiNodes, [](Object each) { return codec::DecodeCsiNode(each.protobuf); }, put,
      [&cache](Id each) { cache.ChangeStorage().RemoveLimits(Symbol(each.name)); });
}

Errand CarryOutVolumeOrder(const Context& context, VolumeOrder order) {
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
