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
  const char* refusal = nullptr;
  double score = 0;
};

// The answers for one kind of pod.
struct NodeSheet {
  // Null if the node has changed since.
  const NodeOpinion* Find(const Node& node, const std::vector<Fingerprint>& nodes) const {
    return node.index < opinions.size() && opinions[node.index].of == nodes[node.index]
               ? &opinions[node.index]
               : nullptr;
  }

  Freshness freshness;
  std::vector<NodeOpinion> opinions;  // By node index.
  bool any_score = false;
  uint64_t nodes_seen = 0;  // The count of changes to nodes, when it was last asked.

  // Of the question that is on its way.
  std::vector<std::pair<uint32_t, Fingerprint>> asked;
  bool asked_all = false;
};

class AdvisedTest final : public NodeTest {
 public:
  AdvisedTest(const NodeSheet& sheet, const std::vector<Fingerprint>& nodes, const Reservation& reservation)
      : sheet_(sheet), nodes_(nodes), hold_(reservation) {}

  Refusal Check(const Node& node) const override {
    if (const NodeOpinion* opinion = sheet_.Find(node, nodes_)) return {.text = opinion->refusal};
    // It passed when the room was pipelined. A restart must not end the hold.
    if (std::ranges::count(hold_.slots, node.name(), &Reservation::Slot::node) > 0) return {};
    return Refusal::Regardless("node(s) awaited a remote plugin's answer");
  }

 private:
  const NodeSheet& sheet_;
  const std::vector<Fingerprint>& nodes_;
  const Reservation& hold_;
};

class NodeAdvice final : public Plugin,
                         public ExternalCaller,
                         public ClusterFilter,
                         public ClusterScorer,
                         public ClusterObserver {
 public:
  NodeAdvice(RemoteClient& client, NodeAdviceTerms terms) : client_(client), terms_(terms) {}

  Progress Prepare(const SessionView& session, const Job& job, absl::Span<Task* const> tasks) override {
    absl::flat_hash_map<const Shape*, const Task*> samples;
    for (const Task* task : tasks) {
      if (!client_.Manages(task->requests()) || !task->shape().unsupported.empty()) continue;
      const Task*& sample = samples[&task->shape()];
      if (sample == nullptr || task->pod.name < sample->pod.name) sample = task;
    }
    Progress all;
    for (const auto& [shape, sample] : samples) {
      NodeSheet& sheet = sheets_[KindOf(*sample)];
      if (sheet.freshness.HasLapsed(client_, session.now)) sheet = {};
      const bool behind =
          sheet.freshness.known() && !sheet.freshness.in_flight() && sheet.nodes_seen != node_changes_;
      if (behind || sheet.freshness.IsDue(session.now)) Ask(session, job, *sample, sheet);
      const Progress one = sheet.freshness.ProgressAt(client_, session.now);
      all = {all.pending || one.pending, std::max(all.fault, one.fault),
             std::min(all.look_again, one.look_again)};
    }
    return all;
  }

  void TakeQuestions(const SessionView& session, std::vector<Question>& questions) override {
    std::ranges::move(std::exchange(questions_, {}), std::back_inserter(questions));
    if (!sweep_.IsDue(client_, session.now)) return;
    absl::erase_if(sheets_,
                   [&](const auto& entry) { return entry.second.freshness.HasLapsed(client_, session.now); });
  }

  ClusterEvents OnAnswer(const Question& question, const Answer& answer, absl::Time now) override {
    if (!client_.WasAsked(question) || question.topic != Topic::kNodes) return 0;
    NodeSheet& sheet = sheets_.at(KindOf(question.pod.info, question.pod.queue));
    bool is_news = sheet.freshness.OnAnswer(client_, answer, sheet.asked_all, now);
    if (!answer.error.empty()) {
      sheet.opinions.clear();
      sheet.any_score = false;
      return is_news ? kAnswered : 0;
    }
    RefusalTexts texts(absl::StrCat("node(s) were refused by ", client_.name),
                       "node(s) were refused by a remote plugin");
    sheet.opinions.resize(fingerprints_.size());
    for (size_t i = 0; i < question.nodes.size(); ++i) {
      const Opinion given = answer.Of(question.nodes[i].info.name.str());
      const auto [index, fingerprint] = sheet.asked[i];
      const NodeOpinion opinion{fingerprint, terms_.filters ? texts.For(given.refusal) : nullptr,
                                given.number};
      is_news |= std::exchange(sheet.opinions[index], opinion) != opinion;
      sheet.any_score |= opinion.score != 0;
    }
    return is_news || sheet.nodes_seen != node_changes_ ? kAnswered : 0;
  }

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& /*session*/, const Task& task,
                                          Horizon /*horizon*/) const override {
    if (!terms_.filters || !client_.Manages(task.requests())) return nullptr;
    const NodeSheet& sheet = SheetFor(task);
    if (sheet.freshness.IsWaived(client_)) return nullptr;
    return std::make_unique<AdvisedTest>(sheet, fingerprints_, task.job->persisted.reservation);
  }

  bool Scores(const SessionView& /*session*/, const Task& task) const override {
    return terms_.scores && SheetFor(task).any_score;
  }

  void AddScores(const SessionView& /*session*/, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override {
    const NodeSheet& sheet = SheetFor(task);
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (const NodeOpinion* opinion = sheet.Find(*nodes[i], fingerprints_)) scores[i] += opinion->score;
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
    return {pod.shape, pod.ns, queue, terms_.per_job ? pod.group : Symbol()};
  }
  PodKind KindOf(const Task& task) const { return KindOf(task.pod, task.job->queue->name()); }

  const NodeSheet& SheetFor(const Task& task) const {
    static const NodeSheet kBlank;
    const auto found = sheets_.find(KindOf(task));
    return found == sheets_.end() ? kBlank : found->second;
  }

  void Ask(const SessionView& session, const Job& job, const Task& sample, NodeSheet& sheet) {
    Question question{
        .endpoint = client_.endpoint, .topic = Topic::kNodes, .job = FactsOf(job), .pod = FactsOf(sample)};
    sheet.asked.clear();
    sheet.asked_all = sheet.freshness.IsDue(session.now);
    sheet.nodes_seen = node_changes_;
    for (const auto& node : session.cluster.nodes()) {
      if (!node->present || sample.requests().FirstAbove(node->info.allocatable)) continue;
      if (!sheet.asked_all && sheet.Find(*node, fingerprints_) != nullptr) continue;
      const NodeInfo& info = node->info;
      question.nodes.push_back(
          {{info.name, info.labels, info.allocatable, info.taints, {}, info.cordoned, info.ready},
           node->usage.used.total() + node->usage.pipelined.total()});
      sheet.asked.emplace_back(node->index, fingerprints_[node->index]);
    }
    if (question.nodes.empty() && !sheet.asked_all) return;
    sheet.freshness.OnAsked();
    questions_.push_back(std::move(question));
  }

  RemoteClient& client_;
  const NodeAdviceTerms terms_;
  std::vector<Fingerprint> fingerprints_;  // By node index.
  uint64_t node_changes_ = 0;
  absl::node_hash_map<PodKind, NodeSheet> sheets_;
  std::vector<Question> questions_;
  SweepTimer sweep_;
};

}  // namespace

std::unique_ptr<Plugin> MakeNodeAdvice(RemoteClient& client, NodeAdviceTerms terms) {
  return std::make_unique<NodeAdvice>(client, terms);
}

}  // namespace basalt
