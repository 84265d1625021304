// When remote plugins are asked, and what their answers do. test/remote has the calls themselves.
#include "absl/strings/str_cat.h"
#include "scheduler/session/question.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

struct Advised {
  void Use(absl::string_view arguments) {
    cluster.SetConf(
        ShippedConf("checkpoint", "name: cdp",
                    absl::StrCat("{name: remote, arguments: {remote.address: unused, ", arguments, "}}")));
  }

  // Runs until nothing is left to ask, with `opinions` by the name of a node, a job or a pod.
  Lines Converse(absl::Duration time = absl::ZeroDuration()) {
    Lines lines = cluster.RunFor(time);
    for (std::vector<Question> open; !(open = cluster.scheduler().TakeQuestions(cluster.now())).empty();) {
      for (const Question& question : open) {
        asked.push_back(question);
        cluster.scheduler().OnAnswer(question, down ? Answer{"no route", true} : AnswerTo(question),
                                     cluster.now());
      }
      std::ranges::move(cluster.Run(), std::back_inserter(lines));
    }
    return lines;
  }

  Answer AnswerTo(const Question& question) const {
    Answer answer;
    for (const auto& [name, opinion] : opinions) {
      answer.opinions[name] = answer.opinions["default/" + name] = opinion;
      for (const PodFacts& victim : question.victims) {
        if (victim.info.name == name) answer.opinions[victim.info.uid] = opinion;
      }
    }
    return answer;
  }

  TestCluster cluster;
  std::map<std::string, Opinion> opinions;
  bool down = false;
  std::vector<Question> asked;
};

}  // namespace

TEST_CASE_METHOD(Advised, "one call filters and scores the nodes for all pods of a shape") {
  Use("remote.hooks: [filter, score]");
  for (const char* name : {"n1", "n2", "n3"}) cluster.Add(MakeNode(name, "2"));
  opinions = {{"n1", {"unlicensed"}}, {"n3", {.number = 5000}}};
  cluster.Add(MakeJob("a", 2));
  cluster.Add(MakeJob("b", 3).Min(1));
  CHECK(cluster.Run().empty());
  CHECK(cluster.pod("a-0").wait_status.message.empty());
  CHECK(Converse() == Lines{"bind a-0 n3", "bind a-1 n3", "bind b-0 n2", "bind b-1 n2"});
  CHECK(asked.size() == 1);
  CHECK_THAT(cluster.WhyPending("b"),
             Contains("1 node(s) were refused by plugin \"remote\" (\"unlicensed\")"));

  SECTION("a new node is asked about alone, and is not used before") {
    cluster.Add(MakeNode("n4", "2"));
    CHECK(cluster.Run().empty());
    CHECK(Converse() == Lines{"bind b-2 n4"});
    CHECK(asked.back().nodes.size() == 1);
  }
  SECTION("a waiting pod's answer is renewed") {
    opinions.clear();
    CHECK(Converse(absl::Seconds(29)).empty());
    CHECK(Converse(absl::Seconds(1)) == Lines{"bind b-2 n1"});
  }
  SECTION("and serves meanwhile") {
    cluster.RunFor(absl::Seconds(31));
    cluster.RemoveJob("a");
    CHECK(cluster.Run() == Lines{"bind b-2 n3"});
  }
  SECTION("an answer that nobody has wanted lapses") {
    cluster.RemoveJob("b");
    cluster.RunFor(absl::Minutes(1));
    cluster.Add(MakeJob("c"));
    CHECK(cluster.Run().empty());
    CHECK(Converse() == Lines{"bind c-0 n2"});
  }
}

TEST_CASE_METHOD(Advised, "while a remote filter is down") {
  cluster.Add(MakeNode("n1", "4").With("nvidia.com/gpu=1"));
  cluster.Add(MakeJob("job").Requests("nvidia.com/gpu=1"));
  down = true;
  SECTION("the pods that it manages wait, say why, and start once it is back") {
    Use("remote.hooks: [filter], remote.managedResources: [nvidia.com/gpu]");
    cluster.Add(MakeJob("plain"));
    CHECK(Converse() == Lines{"bind plain-0 n1"});
    CHECK(cluster.WhyPending("job") ==
          "The job waits for plugin \"remote\", which cannot be asked: no route.");
    down = false;
    CHECK(Converse(absl::Seconds(5)) == Lines{"bind job-0 n1"});
  }
  SECTION("an ignorable one is done without, and only the first pod waits for a call") {
    Use("remote.hooks: [filter], remote.ignorable: true");
    CHECK(Converse() == Lines{"bind job-0 n1"});
    cluster.Add(MakeJob("next"));
    CHECK(cluster.Run() == Lines{"bind next-0 n1"});
  }
}

TEST_CASE_METHOD(Advised, "a remote plugin orders and admits jobs") {
  Use("remote.hooks: [order, admit]");
  cluster.Add(MakeNode("n1", "1"));
  opinions = {{"a", {"no budget", -9}}, {"c", {.number = -1}}};
  cluster.Add(MakeJob("a").MinResources("cpu=1"));
  for (const char* name : {"b", "c"}) cluster.Add(MakeJob(name));
  CHECK(Converse() == Lines{"bind c-0 n1"});
  CHECK(asked.size() == 2);
  CHECK_THAT(cluster.WhyPending("a"), Contains("it is refused by plugin \"remote\" (\"no budget\")"));
}

TEST_CASE_METHOD(Advised,
                 "after a restart, a victim that has saved stays until the veto has been asked for") {
  Use("remote.hooks: [veto]");
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("a").Annotation("basalt.sh/checkpoint-grace", "5m").On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  REQUIRE(Count(Converse(), "ask a-0") == 1);
  down = true;
  cluster.Restart();
  cluster.Advance(absl::Seconds(10));
  cluster.Report("a-0", cluster.now());
  CHECK(Only(Converse(), "evict").empty());
}

TEST_CASE_METHOD(Advised, "a remote plugin vetoes and prices victims") {
  Use("remote.hooks: [veto, cost], remote.ignorable: true");
  cluster.Add(MakeNode("n1", "3"));
  for (const char* name : {"a", "b", "c"}) cluster.Add(MakeJob(name).On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(cluster.Run().empty());

  SECTION("the cheapest that it allows goes") {
    opinions = {{"a-0", {"pinned"}}, {"b-0", {.number = 2}}, {"c-0", {.number = 1}}};
    CHECK(Converse() == Lines{"evict c-0", "hold urgent-0 n1"});
    CHECK(asked.size() == 1);
  }
  SECTION("a veto is asked about again") {
    opinions = {{"a-0", {"pinned"}}, {"b-0", {"pinned"}}, {"c-0", {"pinned"}}};
    CHECK(Converse().empty());
    CHECK_THAT(cluster.WhyPending("urgent"),
               Contains("3 pods are protected by plugin \"remote\" (\"pinned\")"));
    opinions.erase("b-0");
    CHECK(Only(Converse(absl::Seconds(30)), "evict") == Lines{"evict b-0"});
  }
  SECTION("nobody goes while it cannot be asked, though it is ignorable") {
    down = true;
    CHECK(Converse().empty());
    CHECK_THAT(cluster.WhyPending("urgent"), Contains("kept while a remote plugin cannot be asked"));
    down = false;
    CHECK(Count(Converse(absl::Seconds(5)), "evict") == 1);
  }
}

TEST_CASE_METHOD(Advised, "a hold outlives a restart and a long save under a remote plugin") {
  Use("remote.hooks: [filter, veto]");
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("train").Annotation("basalt.sh/checkpoint-grace", "5m").On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  REQUIRE(Converse() == Lines{"ask train-0", "hold urgent-0 n1"});
  cluster.Restart();
  CHECK(Converse().empty());
  SECTION("the victim goes when its grace ends") {
    CHECK(Converse(absl::Minutes(5)) == Lines{"evict train-0"});
  }
  SECTION("unless it has been vetoed meanwhile") {
    opinions = {{"train-0", {"pinned"}}};
    Converse(absl::Minutes(1));
    CHECK(Converse(absl::Minutes(4)) == Lines{"unask train-0"});
  }
}

TEST_CASE_METHOD(Advised, "an answer for an earlier conf is dropped") {
  Use("remote.hooks: [filter]");
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("job"));
  cluster.Run();
  const Question old = cluster.scheduler().TakeQuestions(cluster.now()).at(0);
  Use("remote.hooks: [filter]");
  cluster.scheduler().OnAnswer(old, {}, cluster.now());
  CHECK(cluster.Run().empty());
}

TEST_CASE("mistakes in structured and remote arguments are named") {
  const auto [plugin, words] = GENERATE(table<std::string, std::string>({
      {"remote, arguments: {remote.hooks: [filter]}", "\"remote.address\": it is required"},
      {"remote, arguments: {remote.address: a, remote.hooks: [fliter]}", "\"fliter\" is no hook"},
      {"remote, arguments: {remote.address: a, remote.hooks: filter}", "a list of single values is expected"},
      {"remote, arguments: {remote.address: a, remote.hooks: [veto], remote.keyFile: k}", "go together"},
      {"extender, arguments: {extender.urlPrefix: 'ftp://a'}", "an http:// or https:// URL is required"},
      {"extender, arguments: {extender.urlPrefix: 'http://a', extender.jobReadyVerb: r}",
       "does not make this call"},
      {"extender, arguments: {extender.urlPrefix: 'http://me:secret@a'}", "may not hold a password"},
      {"extender, arguments: {extender.urlPrefix: 'http://a/?token=secret'}", "or a query"},
      {"resource-strategy-fit, arguments: {resources: [cpu]}", "a map of keys to values is expected"},
      {"resource-strategy-fit, arguments: {resources: {cpu: {type: Most}}}",
       "map \"cpu\", argument \"type\""},
      {"resource-strategy-fit, arguments: {sra: {enabel: true}}", "has no argument \"enabel\""},
      {"resource-strategy-fit, arguments: &loop {sra: *loop}", "nested too deeply"},
      {"gang, enableHierarchy: true", "has no hierarchy"},
  }));
  const auto profile = Profile::Load("actions: allocate\ntiers: [{plugins: [{name: " + plugin + "}]}]");
  CHECK_THAT(profile.ok() ? (*profile)->warnings().at(0) : std::string(profile.status().message()),
             Catch::StartsWith("line 2: ") && Contains(words));
}

}  // namespace basalt::test
