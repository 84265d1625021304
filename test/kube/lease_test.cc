#include "scheduler/kube/lease.h"

#include <catch2/catch.hpp>
#include <optional>

#include "absl/time/clock.h"
#include "scheduler/base/json.h"
#include "test/kube/fixture.h"
#include "test/kube/scripted_server.h"

namespace basalt::kube {
namespace {

class Candidate {
 public:
  Candidate(const ObjectKey& lease, const std::string& identity, absl::Duration duration = absl::Hours(1))
      : election_(*client_,
                  {lease, identity, duration, /*renew_deadline=*/duration * 2 / 3, absl::Milliseconds(200)},
                  [this](bool leading) { (leading ? won_ : lost_) = true; }) {}

  bool Wins() const {
    return Eventually([this] { return won_.load(); });
  }
  bool Loses() const {
    return Eventually([this] { return lost_.load(); });
  }
  bool leading() const { return election_.leading(); }

 private:
  std::unique_ptr<Client> client_ = Connect();
  std::atomic<bool> won_ = false;
  std::atomic<bool> lost_ = false;
  LeaderElection election_;
};

std::string SpecField(Client& client, const ObjectKey& lease, const char* field) {
  return Json::Parse(Must(client.Call(Get(kLeases, lease)))).view()["spec"][field].Text();
}

TEST_CASE("one candidate leads, and hands over when it stops") {
  const auto client = Connect();
  const ObjectKey lease{"made-on-demand", "volcano"};
  std::optional<Candidate> first(std::in_place, lease, "first");
  REQUIRE(first->Wins());

  const Candidate second(lease, "second");
  for (int renewal = 0; renewal < 2; ++renewal) {
    const std::string renewed = SpecField(*client, lease, "renewTime");
    REQUIRE(Eventually([&] { return SpecField(*client, lease, "renewTime") != renewed; }));
  }
  CHECK(first->leading());
  CHECK_FALSE(second.leading());

  first.reset();
  REQUIRE(second.Wins());  // Long before the hour is up.
  CHECK(SpecField(*client, lease, "holderIdentity") == "second");
  CHECK(SpecField(*client, lease, "leaseTransitions") == "1");
}

TEST_CASE("a silent holder's Lease is taken after its duration, whatever its clock said") {
  const auto client = Connect();
  const ObjectKey lease{NewNamespace(*client), "volcano"};
  Must(client->Call(Create(kLeases, lease.ns, R"({"metadata": {"name": "volcano"}, "spec": {
      "holderIdentity": "dead", "leaseDurationSeconds": 1, "renewTime": "2001-01-01T00:00:00.000000Z"}})")));

  const absl::Time start = absl::Now();
  const Candidate candidate(lease, "new");
  REQUIRE(candidate.Wins());
  CHECK(absl::Now() - start >= absl::Seconds(1));
}

TEST_CASE("a leader steps down") {
  const auto client = Connect();
  const ObjectKey lease{NewNamespace(*client), "volcano"};

  SECTION("when the Lease names another") {
    const Candidate candidate(lease, "first");
    REQUIRE(candidate.Wins());
    Must(client->Call(Patch(kLeases, lease, PatchType::kMerge, R"({"spec": {"holderIdentity": "other"}})")));
    CHECK(candidate.Loses());
    CHECK_FALSE(candidate.leading());
    CHECK(SpecField(*client, lease, "holderIdentity") == "other");
  }
  SECTION("when it cannot renew") {
    const Candidate candidate(lease, "first", absl::Seconds(3));
    REQUIRE(candidate.Wins());
    SharedControlPlane().KillApiServer();
    CHECK(candidate.Loses());
    CHECK_FALSE(candidate.leading());
    MustSucceed(SharedControlPlane().StartApiServer());
  }
}

TEST_CASE("a leader that an overloaded server keeps turning away gives up at its deadline") {
  const auto real = Connect();
  const ObjectKey lease{NewNamespace(*real), "volcano"};
  REQUIRE(Candidate(lease, "first").Wins());
  const auto stored = ScriptedServer::Whole(200, Must(real->Call(AcceptProtobuf(Get(kLeases, lease)))));
  std::vector script(100, ScriptedServer::Whole(429, "", "Retry-After: 600\r\n"));
  script[0] = script[1] = stored;
  const ScriptedServer server(script);
  const auto client = Connect({.server = server.url()});
  std::atomic<bool> lost = false;
  const LeaderElection election(*client,
                                {lease, "first", absl::Seconds(6), absl::Seconds(3), absl::Milliseconds(200)},
                                [&lost](bool leading) { lost = !leading; });
  CHECK(Eventually([&lost] { return lost.load(); }));
}

}  // namespace
}  // namespace basalt::kube
