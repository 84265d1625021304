// A remote plugin's vetoes and costs. A pod stays until the plugin has lately said that it may go for this
// very job, whether or not the plugin is ignorable. The pods that one search meets share a question.
#include <algorithm>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "plugins/remote/hooks.h"

namespace basalt {
namespace {

struct CachedVeto {
  Symbol veto;
  absl::Time renew_at = absl::InfinitePast();
  bool in_flight = false;
};

const Task* FirstUnbound(const Job& job) {
  const Task* first = nullptr;
  for (const Task* task : job.tasks) {
    if (task->pod.node.empty() && (first == nullptr || task->pod.name < first->pod.name)) first = task;
  }
  return first;
}

class RemoteVetoes : public Plugin, public ExternalCaller, public EvictionGuard {
 public:
  RemoteVetoes(RemoteClient& client, VictimHookOptions options) : client_(client), options_(options) {}

  Verdict MayEvictFor(const SessionView& session, const Job& preemptor, const Task& victim) const override {
    const Topic topic = victim.job->queue == preemptor.queue ? Topic::kPreempt : Topic::kReclaim;
    const bool asks = topic == Topic::kPreempt ? options_.for_preempt : options_.for_reclaim;
    if (!asks || victim.assumed() ||
        !client_.Manages(preemptor.allocated.total() + preemptor.waiting.total())) {
      return Verdict::Allow();
    }
    CachedVeto& cached = vetoes_[preemptor.key][victim.pod.uid];
    const bool fresh = session.now < cached.renew_at;
    if (!fresh && !std::exchange(cached.in_flight, true))
      QuestionFor(preemptor, topic).victims.push_back(FactsOf(victim));
    if (!cached.veto.empty()) return Verdict::Saying(cached.veto);
    // One that is saving its state was allowed when it was chosen, and is asked about meanwhile. After a
    // restart the last answer is not known, and may have been a veto.
    const bool chosen = cached.renew_at != absl::InfinitePast() &&
                        preemptor.persisted.reservation.victims.contains(victim.pod.uid);
    return fresh || chosen ? Verdict::Allow() : Verdict::Deny("awaiting a remote plugin's answer");
  }

  Progress Prepare(const SessionView& session, const Job& job, absl::Span<Task* const> /*tasks*/) override {
    Progress progress;
    for (const auto& [uid, cause] : job.persisted.reservation.victims) {
      const Task* victim = session.cluster.FindTask(uid);
      if (victim == nullptr || victim->state != TaskState::kPendingEviction || !victim->job->group) continue;
      MayEvictFor(session, job, *victim);
      progress.look_again = session.now + client_.max_age;
    }
    const auto vetoes = vetoes_.find(job.key);
    if (vetoes == vetoes_.end()) return progress;
    for (const auto& [uid, cached] : vetoes->second) {
      if (!cached.veto.empty() && session.now < cached.renew_at)
        progress.look_again = std::min(progress.look_again, cached.renew_at);
    }
    return progress;
  }

  void TakeQuestions(const SessionView& session, std::vector<Question>& questions) override {
    for (auto& [key, question] : std::exchange(unasked_, {})) questions.push_back(std::move(question));
    if (!sweep_.IsDue(client_, session.now)) return;
    const absl::Time lapsed = session.now - client_.max_age;
    for (auto& [preemptor, vetoes] : vetoes_) {
      absl::erase_if(vetoes, [lapsed](const auto& entry) {
        return !entry.second.in_flight && entry.second.renew_at <= lapsed;
      });
    }
    absl::erase_if(vetoes_, [](const auto& entry) { return entry.second.empty(); });
    absl::erase_if(
        costs_, [&session](const auto& entry) { return session.cluster.FindTask(entry.first) == nullptr; });
  }

  ClusterEvents OnAnswer(const Question& question, const Answer& answer, absl::Time now) override {
    if (!client_.WasAsked(question) || question.victims.empty()) return 0;
    RefusalTexts texts(absl::StrCat("protected by ", client_.name), "protected by a remote plugin");
    for (const PodFacts& victim : question.victims) {
      const Opinion given = answer.Of(victim.info.uid);
      vetoes_[question.job.key][victim.info.uid] = {
          .veto = answer.error.empty() ? texts.For(given.refusal)
                                       : Symbol("kept while a remote plugin cannot be asked"),
          .renew_at = client_.RenewalOf(answer, now)};
      if (options_.gives_costs) costs_[victim.info.uid] = std::max(0.0, given.number);
    }
    return kAnswered | kVictimsChanged;
  }

 protected:
  double CostOf(const Task& victim) const {
    const auto found = costs_.find(victim.pod.uid);
    return found == costs_.end() ? 0 : found->second;
  }

 private:
  Question& QuestionFor(const Job& preemptor, Topic topic) const {
    Question& question = unasked_[{preemptor.key, topic}];
    if (question.endpoint) return question;
    question = {.endpoint = client_.endpoint, .topic = topic, .job = FactsOf(preemptor)};
    const Task* sample = FirstUnbound(preemptor);
    question.pod = FactsOf(sample != nullptr ? *sample : *preemptor.tasks.front());
    return question;
  }

  RemoteClient& client_;
  const VictimHookOptions options_;
  mutable absl::flat_hash_map<JobKey, absl::flat_hash_map<std::string, CachedVeto>>
      vetoes_;  // By preemptor and victim.
  mutable absl::btree_map<std::pair<JobKey, Topic>, Question> unasked_;
  absl::flat_hash_map<std::string, double> costs_;  // The latest, by UID.
  SweepTimer sweep_;
};

class RemoteVetoesAndCosts final : public RemoteVetoes, public EvictionCost {
 public:
  using RemoteVetoes::RemoteVetoes;
  double Cost(const SessionView& /*session*/, const Task& victim) const override { return CostOf(victim); }
};

}  // namespace

std::unique_ptr<Plugin> MakeVictimHooks(RemoteClient& client, VictimHookOptions options) {
  if (options.gives_costs) return std::make_unique<RemoteVetoesAndCosts>(client, options);
  return std::make_unique<RemoteVetoes>(client, options);
}

}  // namespace basalt
