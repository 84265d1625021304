#include "test/property/world.h"

#include "absl/strings/str_cat.h"
#include "scheduler/model/quantity.h"

namespace basalt::test {
namespace {

constexpr int kNodes = 4;

std::string QueueName(int index) { return index == 0 ? "default" : absl::StrCat("q", index); }

}  // namespace

World::World(uint32_t seed, std::string conf, bool sharing, Tuning tuning)
    : random_(seed),
      cluster_(std::move(conf), {.tuning = tuning}),
      sharing_(sharing),
      queues_(Between(1, 3)) {
  if (sharing_) cluster_.Add(MakeQueue("team").Capability("cpu=9"));
  for (int i = 1; i < queues_; ++i) PutQueue(QueueName(i));
  for (int i = 0; i < kNodes; ++i) PutNode();
}

void World::Log(absl::string_view line) { absl::StrAppend(&history_, line, "\n"); }

void World::BreedTwins() {
  for (int kinds = Between(1, 4); kinds > 0; --kinds) kinds_.push_back(random_());
}

void World::Stir() {
  do {
    Happen();
  } while (OneIn(3));
}

void World::Happen() {
  const int dice = Between(1, 100);
  if (dice <= 27) {
    AddJobs();
  } else if (dice <= 40) {
    Log("terminating pods go and are made again");
    cluster_.FinishAndRecreate();
  } else if (dice <= 55) {
    const absl::Duration time = absl::Seconds(Between(1, 90));
    Log(absl::StrCat(absl::FormatDuration(time), " pass"));
    cluster_.Advance(time);
  } else if (dice <= 75) {
    DisturbPod();
  } else if (dice <= 86 && !cluster_.groups().empty()) {
    const std::string name = AnyOf(cluster_.groups());
    Log(absl::StrCat("job ", name, " is removed"));
    cluster_.RemoveJob(name);
  } else if (dice <= 91) {
    PutNode();
  } else if (dice <= 93 && !cluster_.nodes().empty()) {
    const std::string name = AnyOf(cluster_.nodes());
    Log(absl::StrCat("node ", name, " is removed"));
    cluster_.RemoveNode(name);
  } else if (dice <= 96 && queues_ > 1) {
    PutQueue(QueueName(Between(0, queues_ - 1)));
  } else {
    Log("Basalt restarts");
    cluster_.Restart();
  }
}

void World::PutNode() {
  const std::string name = absl::StrCat("n", Between(1, kNodes));
  MakeNode node(name, absl::StrCat(Between(2, 8)));
  if (OneIn(2)) node.With(absl::StrCat(kGpu, "=", Between(1, 4)));
  if (OneIn(8)) node.With("pods=3");
  if (OneIn(12)) node.Tainted();
  if (OneIn(12)) node.Cordoned();
  Log(absl::StrCat("node ", name, ": ", FormatResources(node.info.allocatable),
                   node.info.cordoned || !node.info.taints.empty() ? ", closed" : ""));
  cluster_.Add(node);
}

void World::PutQueue(const std::string& name) {
  MakeQueue queue(name);
  queue.Weight(Between(1, 3));
  const std::string capability = OneIn(3) ? absl::StrCat("cpu=", Between(2, 10)) : "";
  const std::string guarantee = OneIn(6) ? "cpu=2" : "";
  Log(absl::StrCat("queue ", name, ": weight ", queue.info.weight, ", capability ", capability,
                   ", guarantee ", guarantee));
  if (sharing_) AddSharing(queue.info);
  cluster_.Add(queue.Capability(capability).Guarantee(guarantee));
}

void World::AddSharing(QueueInfo& queue) {
  std::string deserved = OneIn(4) ? "" : absl::StrCat("cpu=", Between(1, 8));
  if (OneIn(3)) absl::StrAppend(&deserved, ",", kGpu, "=", Between(0, 3));
  queue.deserved = MakeQueue("").Capability(deserved).info.capability;
  queue.parent = Symbol(OneIn(2) ? "team" : "");
  queue.fifo = OneIn(4);
  Log(absl::StrCat("  deserved ", deserved, ", parent ", queue.parent.view(), queue.fifo ? ", fifo" : ""));
}

void World::AddSharing(MakeJob& job) {
  if (OneIn(2)) {
    job.EditGroup(
        [](GroupInfo& group) { group.spec.annotations.Set(Symbol("sla-waiting-time"), Symbol("30s")); });
    Log("  due in 30s");
  }
  if (OneIn(2)) {
    const absl::Duration limit = absl::Minutes(Between(1, 30));
    job.EditPod([limit](PodInfo& pod) { pod.run_limit = limit; });
    Log(absl::StrCat("  runs for ", absl::FormatDuration(limit)));
  }
}

void World::AddJobs() {
  if (kinds_.empty()) AddJob();
  for (int jobs = kinds_.empty() ? 0 : Between(1, 3); jobs > 0; --jobs) {
    const uint32_t kind = kinds_[random_() % kinds_.size()];
    const std::mt19937 story = std::exchange(random_, std::mt19937(kind));
    AddJob();
    random_ = story;
  }
}

void World::AddJob() {
  const std::string name = absl::StrCat("j", ++jobs_);
  int pods = Between(1, 4);
  MakeJob job(name, pods);
  Log(absl::StrCat("job ", name, " arrives"));
  if (OneIn(4)) {
    Describe(job.Role("head", 1, 1));
    Describe(job.Role("worker", pods, Between(0, pods)));
    ++pods;
  } else {
    Describe(job);
  }
  const int minimum = OneIn(2) ? pods : Between(1, pods);
  job.Min(minimum).Priority(Between(0, 2)).Queue(QueueName(Between(0, queues_ - 1)));
  if (OneIn(3)) {
    job.EditGroup([](GroupInfo& group) { group.spec.annotations = {{"basalt.sh/checkpoint-grace", "1m"}}; });
    Log("  with a grace");
  }
  if (sharing_) AddSharing(job);
  if (OneIn(3)) job.MinResources(absl::StrCat("cpu=", minimum));
  cluster_.Add(job);
  const GroupSpec& spec = cluster_.group(name).spec;
  Log(absl::StrCat("  ", minimum, " of ", pods, ", priority ", job.priority(), ", queue ", spec.queue.view(),
                   spec.min_resources ? ", with minResources" : ""));
}

void World::Describe(MakeJob& job) {
  std::string text = absl::StrCat("cpu=", Between(1, 3));
  if (OneIn(4)) absl::StrAppend(&text, ",", kGpu, "=1");
  if (OneIn(15)) text = "";
  job.Requests(text);
  if (OneIn(4)) {
    job.Cooldown("1m");
    text += " cooldown";
  }
  if (OneIn(6)) {
    const char* mark = OneIn(2) ? "true" : "false";
    job.Preemptable(mark);
    absl::StrAppend(&text, " preemptable=", mark);
  }
  if (OneIn(8)) {
    job.EditShape([](Shape& shape) { shape.host_ports = {{.protocol = Symbol("TCP"), .port = 80}}; });
    text += " port";
  }
  Log(absl::StrCat("  pods: ", text));
}

void World::DisturbPod() {
  if (cluster_.pods().empty()) return;
  const std::string name = AnyOf(cluster_.pods());
  if (cluster_.pod(name).phase != PodPhase::kRunning) return;
  if (OneIn(2)) {
    Log(absl::StrCat("pod ", name, " saves"));
    cluster_.Report(name, cluster_.now());
  } else if (OneIn(2)) {
    Log(absl::StrCat("pod ", name, " is deleted"));
    cluster_.Terminate(name);
  } else {
    Log(absl::StrCat("pod ", name, " succeeds"));
    cluster_.EditPod(name, [](PodInfo& pod) { pod.phase = PodPhase::kSucceeded; });
  }
}

}  // namespace basalt::test
