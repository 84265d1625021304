// A remote plugin's filter and scores. One question covers all nodes for all pods that are alike. After that,
// only nodes that are new or have changed are asked about, until the answer is renewed.
#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "plugins/remote/hooks.h"

namespace basalt {
namespace {

// Of a node, without its images and its pods.
using Fingerprint = size_t;

struct NodeOpinion {
  bool operator==(const NodeOpinion&) const = default;

  std::optional<Fingerprint> of;
  Symbol refusal;
  double score = 0;
};

// The answers for one kind of pod.
struct CachedNodeResults {
  // Null if the node has changed since.
  const NodeOpinion* Find(const Node& node, const std::vector<Fingerprint>& nodes) const {
    return node.index < opinions.size() && opinions[node.index].of == nodes[node.index]
               ? &opinions[node.index]
               : nullptr;
  }

  Ttl ttl;
  std::vector<NodeOpinion> opinions;  // By node index.
  bool any_score = false;
  uint64_t nodes_seen = 0;  // The count of changes to nodes, when it was last asked.

  // Of the question that is on its way.
  std::vector<std::pair<uint32_t, Fingerprint>> asked;
  bool asked_all = false;
};

class RemoteNodeTest final : public NodeTest {
 public:
  RemoteNodeTest(const CachedNodeResults& cached, const std::vector<Fingerprint>& nodes,
                 const Reservation& reservation)
      : sheet_(cached), nodes_(nodes), reservation_(reservation) {}

  Refusal Check(const Node& node) const override {
    if (const NodeOpinion* opinion = sheet_.Find(node, nodes_)) return Refusal::Saying(opinion->refusal);
    // It passed when it was reserved. A restart must not end the reservation.
    if (std::ranges::count(reservation_.slots, node.name(), &Reservation::Slot::node) > 0) return {};
    return Refusal::Regardless("node(s) awaited a remote plugin's answer");
  }

 private:
  const CachedNodeResults& sheet_;
  const std::vector<Fingerprint>& nodes_;
  const Reservation& reservation_;
};

class RemoteNodeHooks final : public Plugin,
                              public ExternalCaller,
                              public ClusterFilter,
                              public ClusterScorer,
                              public ClusterObserver {
 public:
  RemoteNodeHooks(RemoteClient& client, NodeHookOptions options) : client_(client), options_(options) {}

  Progress Prepare(const SessionView& session, const Job& job, absl::Span<Task* const> tasks) override {
    absl::flat_hash_map<const Shape*, const Task*> samples;
    for (const Task* task : tasks) {
      if (!client_.Manages(task->requests()) || !task->shape().unsupported.empty()) continue;
      const Task*& sample = samples[&task->shape()];
      if (sample == nullptr || task->pod.name < sample->pod.name) sample = task;
    }
    Progress all;
    for (const auto& [shape, sample] : samples) {
      CachedNodeResults& cached = cache_[KindOf(*sample)];
      if (cached.ttl.HasLapsed(client_, session.now)) cached = {};
      const bool behind = cached.ttl.known() && !cached.ttl.in_flight() && cached.nodes_seen != node_changes_;
      if (behind || cached.ttl.IsDue(session.now)) Ask(session, job, *sample, cached);
      const Progress one = cached.ttl.ProgressAt(client_, session.now);
      all = {all.pending || one.pending, std::max(all.fault, one.fault),
             std::min(all.look_again, one.look_again)};
    }
    return all;
  }

  void TakeQuestions(const SessionView& session, std::vector<Question>& questions) override {
    std::ranges::move(std::exchange(questions_, {}), std::back_inserter(questions));
    if (!sweep_.IsDue(client_, session.now)) return;
    absl::erase_if(cache_,
                   [&](const auto& entry) { return entry.second.ttl.HasLapsed(client_, session.now); });
  }

  ClusterEvents OnAnswer(const Question& question, const Answer& answer, absl::Time now) override {
    if (!client_.WasAsked(question) || question.topic != Topic::kNodes) return 0;
    CachedNodeResults& cached = cache_.at(KindOf(question.pod.info, question.pod.queue));
    bool is_news = cached.ttl.OnAnswer(client_, answer, cached.asked_all, now);
    if (!answer.error.empty()) {
      cached.opinions.clear();
      cached.any_score = false;
      return is_news ? kAnswered : 0;
    }
    RefusalTexts texts(absl::StrCat("node(s) were refused by ", client_.name),
                       "node(s) were refused by a remote plugin");
    cached.opinions.resize(fingerprints_.size());
    for (size_t i = 0; i < question.nodes.size(); ++i) {
      const Opinion given = answer.Of(question.nodes[i].info.name.str());
      const auto [index, fingerprint] = cached.asked[i];
      const NodeOpinion opinion{fingerprint, options_.filters ? texts.For(given.refusal) : Symbol(),
                                given.number};
      is_news |= std::exchange(cached.opinions[index], opinion) != opinion;
      cached.any_score |= opinion.score != 0;
    }
    return is_news || cached.nodes_seen != node_changes_ ? kAnswered : 0;
  }

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& /*session*/, const Task& task,
                                          Horizon /*horizon*/) const override {
    if (!options_.filters || !client_.Manages(task.requests())) return nullptr;
    const CachedNodeResults& cached = CachedFor(task);
    if (cached.ttl.IsWaived(client_)) return nullptr;
    return std::make_unique<RemoteNodeTest>(cached, fingerprints_, task.job->persisted.reservation);
  }

  bool TreatsAlike(const Task& /*a*/, const Task& /*b*/) const override { return true; }
  bool DependsOnPeers(const Task& /*task*/) const override { return false; }

  bool Scores(const SessionView& /*session*/, const Task& task) const override {
    return options_.scores && CachedFor(task).any_score;
  }

  void AddScores(const SessionView& /*session*/, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override {
    const CachedNodeResults& cached = CachedFor(task);
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (const NodeOpinion* opinion = cached.Find(*nodes[i], fingerprints_)) scores[i] += opinion->score;
    }
  }

  void OnNodeAdded(const Cluster& /*cluster*/, const Node& node) override {
    const NodeInfo& info = node.info;
    const Fingerprint fingerprint =
        absl::HashOf(info.name, info.labels, info.allocatable, info.taints, info.cordoned, info.ready);
    if (fingerprints_.size() <= node.index) fingerprints_.resize(node.index + 1);
    fingerprints_[node.index] = fingerprint;
    ++node_changes_;
  }

 private:
  using PodKind = std::tuple<std::shared_ptr<const Shape>, Symbol, Symbol, Symbol>;

  PodKind KindOf(const PodInfo& pod, const Symbol& queue) const {
    return {pod.shape, pod.ns, queue, options_.per_job ? pod.group : Symbol()};
  }
  PodKind KindOf(const Task& task) const { return KindOf(task.pod, task.job->queue->name()); }

  const CachedNodeResults& CachedFor(const Task& task) const {
    static const CachedNodeResults kBlank;
    const auto found = cache_.find(KindOf(task));
    return found == cache_.end() ? kBlank : found->second;
  }

  void Ask(const SessionView& session, const Job& job, const Task& sample, CachedNodeResults& cached) {
    Question question{
        .endpoint = client_.endpoint, .topic = Topic::kNodes, .job = FactsOf(job), .pod = FactsOf(sample)};
    cached.asked.clear();
    cached.asked_all = cached.ttl.IsDue(session.now);
    cached.nodes_seen = node_changes_;
    for (const auto& node : session.cluster.nodes()) {
      if (!node->present || sample.requests().FirstAbove(node->info.allocatable)) continue;
      if (!cached.asked_all && cached.Find(*node, fingerprints_) != nullptr) continue;
      const NodeInfo& info = node->info;
      question.nodes.push_back(
          {{info.name, info.labels, info.allocatable, info.taints, {}, info.cordoned, info.ready},
           node->usage.used.total() + node->usage.pipelined.total()});
      cached.asked.emplace_back(node->index, fingerprints_[node->index]);
    }
    if (question.nodes.empty() && !cached.asked_all) return;
    cached.ttl.OnAsked();
    questions_.push_back(std::move(question));
  }

  RemoteClient& client_;
  const NodeHookOptions options_;
  std::vector<Fingerprint> fingerprints_;  // By node index.
  uint64_t node_changes_ = 0;
  absl::node_hash_map<PodKind, CachedNodeResults> cache_;
  std::vector<Question> questions_;
  SweepTimer sweep_;
};

}  // namespace

std::unique_ptr<Plugin> MakeNodeHooks(RemoteClient& client, NodeHookOptions options) {
  return std::make_unique<RemoteNodeHooks>(client, options);
}

}  // namespace basalt
