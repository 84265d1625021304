#include "plugins/remote/client.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"

namespace basalt {
namespace {

constexpr absl::Duration kRetryAfterFailure = absl::Seconds(5);

}  // namespace

bool RemoteClient::Manages(const Resources& requests) const {
  return managed.empty() ||
         std::ranges::any_of(managed, [&requests](const ResourceName& each) { return requests[each] > 0; });
}

absl::Time RemoteClient::RenewalOf(const Answer& answer, absl::Time now) const {
  return now + (answer.error.empty() ? max_age : std::min(max_age, kRetryAfterFailure));
}

ExternalCaller::Progress Ttl::ProgressAt(const RemoteClient& client, absl::Time now) const {
  return {.pending = !known_ && !IsWaived(client),
          .fault = error_.empty() ? "" : absl::StrCat(client.name, ", which cannot be asked: ", error_),
          // An answer that changes nothing wakes nobody.
          .look_again = in_flight_ ? client.RenewalOf({.error = error_}, now) : renew_at_};
}

bool Ttl::OnAnswer(RemoteClient& client, const Answer& answer, bool whole, absl::Time now) {
  const bool failed = !answer.error.empty();
  const bool is_news = known_ == failed || error_ != answer.error;
  client.down = answer.unreachable;
  in_flight_ = false;
  known_ = !failed;
  error_ = answer.error;
  if (whole || failed) renew_at_ = client.RenewalOf(answer, now);
  return is_news;
}

Symbol RefusalTexts::For(const std::string& refusal) {
  constexpr size_t kMostInOneAnswer = 8;
  if (refusal.empty()) return {};
  if (const auto found = known_.find(refusal); found != known_.end()) return found->second;
  if (known_.size() == kMostInOneAnswer) return Symbol(fallback_);
  return known_[refusal] = Symbol(absl::StrCat(prefix_, " (", Quote(refusal), ")"));
}

JobFacts FactsOf(const Job& job) {
  return {job.key,      job.group->uid,        job.group->created, job.spec(),
          job.priority, job.allocated.total(), job.waiting.total()};
}

PodFacts FactsOf(const Task& task) { return {task.pod, task.role, task.job->queue->name()}; }

}  // namespace basalt
