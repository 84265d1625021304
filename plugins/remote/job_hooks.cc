// A remote plugin's ranks and admissions. The jobs that one session needs an answer for share a question.
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "plugins/remote/hooks.h"

namespace basalt {
namespace {

class RemoteJobHook : public Plugin, public ExternalCaller {
 public:
  RemoteJobHook(RemoteClient& client, Topic topic) : client_(client), topic_(topic) {}

  Progress Prepare(const SessionView& session, const Job& job, absl::Span<Task* const> /*tasks*/) override {
    if (!Concerns(job)) return {};
    Kept& kept = kept_[{job.key, job.group->uid}];
    if (kept.ttl.HasLapsed(client_, session.now)) kept = {};
    if (kept.ttl.IsDue(session.now)) {
      kept.ttl.OnAsked();
      unasked_.push_back(FactsOf(job));
    }
    return kept.ttl.ProgressAt(client_, session.now);
  }

  void TakeQuestions(const SessionView& session, std::vector<Question>& questions) override {
    if (!unasked_.empty())
      questions.push_back(
          {.endpoint = client_.endpoint, .topic = topic_, .jobs = std::exchange(unasked_, {})});
    if (!sweep_.IsDue(client_, session.now)) return;
    absl::erase_if(kept_,
                   [&](const auto& entry) { return entry.second.ttl.HasLapsed(client_, session.now); });
  }

  ClusterEvents OnAnswer(const Question& question, const Answer& answer, absl::Time now) override {
    if (!client_.WasAsked(question) || question.topic != topic_) return 0;
    RefusalTexts texts(absl::StrCat("it is refused by ", client_.name), "it is refused by a remote plugin");
    bool is_news = false;
    for (const JobFacts& job : question.jobs) {
      Kept& kept = kept_.at({job.key, job.uid});
      const Opinion given = answer.Of(job.key.str());
      const JobOpinion opinion{answer.opinions.contains(job.key.str()), texts.For(given.refusal),
                               given.number};
      is_news |= kept.ttl.OnAnswer(client_, answer, /*whole=*/true, now);
      is_news |= std::exchange(kept.opinion, opinion) != opinion;
    }
    return is_news ? kAnswered : 0;
  }

 protected:
  struct JobOpinion {
    bool operator==(const JobOpinion&) const = default;

    bool given = false;
    Symbol refusal;
    double rank = 0;
  };

  virtual bool Concerns(const Job& job) const = 0;

  JobOpinion OpinionOf(const Job& job) const {
    const auto found = kept_.find({job.key, job.group->uid});
    return found == kept_.end() ? JobOpinion{} : found->second.opinion;
  }

 private:
  struct Kept {
    Ttl ttl;
    JobOpinion opinion;
  };

  RemoteClient& client_;
  const Topic topic_;
  absl::flat_hash_map<std::pair<JobKey, std::string>, Kept> kept_;  // By name and UID.
  std::vector<JobFacts> unasked_;
  SweepTimer sweep_;
};

class RemoteJobOrder final : public RemoteJobHook, public JobOrder {
 public:
  explicit RemoteJobOrder(RemoteClient& client) : RemoteJobHook(client, Topic::kJobOrder) {}

  std::weak_ordering CompareJobs(const SessionView& /*session*/, const Job& a, const Job& b) const override {
    return std::weak_order(OpinionOf(a).rank, OpinionOf(b).rank);
  }

 private:
  bool Concerns(const Job& /*job*/) const override { return true; }
};

class RemoteAdmission final : public RemoteJobHook, public AdmissionRule {
 public:
  explicit RemoteAdmission(RemoteClient& client) : RemoteJobHook(client, Topic::kAdmission) {}

  bool Judges(const SessionView& /*session*/, const Job& job) const override { return OpinionOf(job).given; }

  Refusal Admit(const SessionView& /*session*/, const Job& job,
                const Preemptible& /*preemptible*/) const override {
    return Refusal::Saying(OpinionOf(job).refusal);
  }

 private:
  bool Concerns(const Job& job) const override { return !job.admitted && job.spec().min_resources; }
};

}  // namespace

std::unique_ptr<Plugin> MakeJobOrder(RemoteClient& client) {
  return std::make_unique<RemoteJobOrder>(client);
}
std::unique_ptr<Plugin> MakeAdmissionRule(RemoteClient& client) {
  return std::make_unique<RemoteAdmission>(client);
}

}  // namespace basalt
