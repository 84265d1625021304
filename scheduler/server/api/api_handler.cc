#include "scheduler/server/api/api_handler.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <future>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/explain/answers.h"
#include "scheduler/explain/what_if/submission.h"
#include "scheduler/explain/what_if/what_if_settings.h"
#include "scheduler/model/names.h"

namespace basalt {
namespace {

namespace v1 = api::v1;
using kube::Access;

constexpr int kMostCalls = 8;
constexpr absl::Duration kLongestCall = absl::Seconds(60);

absl::Status CheckRightsFor(const api::Call& call, Rights& rights, api::WhatIfInput& input) {
  std::set<std::string> checked;
  std::vector<manifests::Document> allowed;
  for (const manifests::Document& document : input.documents) {
    BASALT_RETURN_IF_ERROR(call.Check());
    if (api::IsQueue(document.object)) {
      const absl::Status status = rights.Require(
          Access::To("update", kube::kQueues, {"", document.object["metadata"]["name"].Text()}));
      if (!status.ok() && !input.has_jobs) return status;
      if (!status.ok()) {
        input.warnings.push_back(
            absl::StrCat(document.origin, ": the Queue is left out: ", status.message()));
        continue;
      }
    } else if (const std::optional<kube::Resource> resource = WorkloadKindOf(document.object)) {
      const Access access = Access::To("create", *resource, {input.NamespaceOf(document), ""});
      if (checked.insert(access.ToString()).second) BASALT_RETURN_IF_ERROR(rights.Require(access));
    }
    allowed.push_back(document);
  }
  input.documents = std::move(allowed);
  return input.has_jobs ? absl::OkStatus() : rights.RequireJobsOf("");
}

}  // namespace

absl::Status ApiHandler::Serve(const Caller& caller,
                               absl::FunctionRef<absl::Status(const api::Call&, Rights&)> answer) {
  const absl::Cleanup leave = [this] { --calls_; };
  if (++calls_ > kMostCalls)
    return absl::ResourceExhaustedError(
        absl::StrCat("the scheduler is answering ", kMostCalls, " calls already; try again"));
  if (const std::lock_guard lock(rationing_); !rate_limiter_.Take(caller.name))
    return absl::ResourceExhaustedError("more than 1000 calls in 5 s from this caller");
  absl::StatusOr<Rights> rights = caller.identify();
  BASALT_RETURN_IF_ERROR(rights.status());
  return answer({backend_, caller.stop, caller.abandoned, absl::Now() + kLongestCall,
                 [&rights](const Symbol& ns) { return rights->MaySee(ns); }},
                *rights);
}

// One copy of the cluster at a time, so that calls can take at most one core. It has a thread of its own,
// since a thread cannot take back the priority that it has given up.
template <typename Work>
auto ApiHandler::WithCopy(const api::Call& call, Work work) -> decltype(work()) {
  std::unique_lock lock(copying_, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(50))) BASALT_RETURN_IF_ERROR(call.Check());
  const auto politely = [&work] {
    constexpr int kNiceness = 15;
    setpriority(PRIO_PROCESS, gettid(), kNiceness);
    auto answer = work();
    malloc_trim(0);  // Otherwise each thread's arena would keep the memory of a copy.
    return answer;
  };
  return std::async(std::launch::async, politely).get();
}

template <typename Message, typename Work>
absl::StatusOr<std::shared_ptr<const Message>> ApiHandler::Share(const api::Call& call,
                                                                 SharedAnswer<Message>& shared,
                                                                 bool may_be_stale, Work work) {
  constexpr int kRestPerWork = 9;
  const auto find = [&] {
    const std::lock_guard lock(shared.mutex);
    return may_be_stale && absl::Now() < shared.until ? shared.message : nullptr;
  };
  if (auto known = find()) return known;
  return WithCopy(call, [&]() -> absl::StatusOr<std::shared_ptr<const Message>> {
    if (auto known = find()) return known;
    const absl::Time began = absl::Now();
    absl::StatusOr<Message> answer = work();
    if (!answer.ok()) return answer.status();
    const std::lock_guard lock(shared.mutex);
    shared.until = absl::Now() + ((absl::Now() - began) * kRestPerWork);
    return shared.message = std::make_shared<const Message>(*std::move(answer));
  });
}

absl::StatusOr<v1::Explanation> ApiHandler::Answer(const api::Call& call, Rights& rights,
                                                   const v1::ExplainRequest& request) {
  const kube::ObjectKey group{request.namespace_(), request.pod_group()};
  if (group.ns.empty() || group.name.empty())
    return absl::InvalidArgumentError("namespace and pod_group must both be set");
  const JobKey key{Symbol(group.ns), Symbol(group.name)};
  if (!rights.MaySee(key.ns))
    BASALT_RETURN_IF_ERROR(rights.Require(Access::To("get", kube::kPodGroups, group)));
  return WithCopy(call, [&] { return api::ExplainJob(call, key, request.with_pods()); });
}

absl::StatusOr<v1::WhatIfResponse> ApiHandler::Answer(const api::Call& call, Rights& rights,
                                                      const v1::WhatIfRequest& request) {
  absl::StatusOr<api::WhatIfInput> input = api::WhatIfInput::Of(request);
  BASALT_RETURN_IF_ERROR(input.status());
  BASALT_RETURN_IF_ERROR(CheckRightsFor(call, rights, *input));
  return WithCopy(call, [&] { return api::AnswerWhatIf(call, *input); });
}

absl::StatusOr<v1::ListStartsResponse> ApiHandler::Answer(const api::Call& call, Rights& rights,
                                                          const v1::ListStartsRequest& request) {
  const std::string& ns = request.namespace_();
  BASALT_RETURN_IF_ERROR(rights.RequireJobsOf(ns));
  if (!request.may_be_stale()) return WithCopy(call, [&] { return api::ListStarts(call, ns); });
  const auto all = Share(call, starts_, /*may_be_stale=*/true, [&call] { return api::ListStarts(call, ""); });
  BASALT_RETURN_IF_ERROR(all.status());
  v1::ListStartsResponse response;
  for (const v1::ListStartsResponse::Start& start : (*all)->starts()) {
    if (ns.empty() || start.job().namespace_() == ns) *response.add_starts() = start;
  }
  return response;
}

absl::StatusOr<v1::Overview> ApiHandler::Answer(const api::Call& call, Rights& rights,
                                                const v1::GetOverviewRequest& request) {
  BASALT_RETURN_IF_ERROR(rights.RequireJobsOf(request.namespace_()));
  if (request.with_nodes()) BASALT_RETURN_IF_ERROR(rights.Require(Access::To("list", kube::kNodes)));
  const auto whole =
      Share(call, overview_, request.may_be_stale(), [&call] { return api::GetOverview(call); });
  BASALT_RETURN_IF_ERROR(whole.status());
  return api::Narrowed(**whole, request);
}

absl::StatusOr<v1::ListQueuesResponse> ApiHandler::Answer(const api::Call& call, Rights& rights,
                                                          const v1::ListQueuesRequest& request) {
  const std::string& name = request.name();
  BASALT_RETURN_IF_ERROR(
      rights.Require(Access::To(name.empty() ? "list" : "get", kube::kQueues, {"", name})));
  return api::ListQueues(call, name);
}

absl::StatusOr<v1::GetVersionResponse> ApiHandler::Answer(const api::Call& call, Rights& /*rights*/,
                                                          const v1::GetVersionRequest& /*request*/) {
  v1::GetVersionResponse response;
  response.set_version(BASALT_VERSION);
  // A scheduler that is not ready still has a version.
  call.OnLoop([&response](const api::Live& live) {
        if (const Queue* queue = live.cache.cluster().FindQueue(Symbol(kDefaultQueue)))
          response.set_default_queue_uid(queue->info.uid);
      })
      .IgnoreError();
  return response;
}

}  // namespace basalt
