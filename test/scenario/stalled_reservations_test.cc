#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

// A service has one of eight CPUs, and a gang needs them all. Three quarters of an hour have passed.
struct EndlessService {
  EndlessService() {
    for (const char* name : {"n1", "n2"}) cluster.Add(MakeNode(name, "4"));
    cluster.Add(MakeJob("service").On("n1"));
    cluster.Add(MakeJob("large", 2).Cpu("4").MinResources("cpu=8"));
    REQUIRE(Count(cluster.RunFor(absl::Minutes(45)), "hold large") == 2);
  }

  // Submits a small job, and removes it once it is bound. Returns its wait in whole hours.
  int HoursOfWait() {
    cluster.Add(MakeJob("small"));
    int hours = 0;
    while (hours < 100 && Count(cluster.RunFor(absl::Hours(1)), "bind small") == 0) ++hours;
    cluster.RemoveJob("small");
    cluster.Run();
    return hours;
  }

  bool Reserves() const { return cluster.group("large").persisted.reservation.drains(); }

  TestCluster cluster{ShippedConf("sla")};
};

}  // namespace

TEST_CASE_METHOD(EndlessService,
                 "a reservation that does not drain is given up, and names who is in its way") {
  const bool restarts = GENERATE(false, true);
  cluster.Add(MakeJob("small"));
  CHECK(cluster.RunFor(absl::Hours(2)).empty());
  if (restarts) cluster.Restart();
  CHECK(Count(cluster.RunFor(absl::Minutes(5)), "bind small") == 1);
  CHECK_THAT(cluster.TakeNotices().at(0),
             Contains("large ReservationStalled") && Contains("service-0 on n1"));
  if (restarts) cluster.Restart();
  cluster.RemoveJob("small");
  CHECK(cluster.RunFor(absl::Hours(1)).empty());
  CHECK_THAT(cluster.WhyPending("large"),
             Contains("reservation was given up") && Contains("service-0 on n1"));

  cluster.Add(MakeJob("batch").On("n2"));
  cluster.RemoveJob("service");
  CHECK(Count(cluster.Run(), "hold large") == 2);
  cluster.RemoveJob("batch");
  CHECK(Count(cluster.Run(), "bind large") == 2);
}

TEST_CASE_METHOD(EndlessService, "no other gang waits for a pod on which a reservation has stalled") {
  cluster.Add(MakeJob("second", 2).Cpu("4").MinResources("cpu=8"));
  CHECK(HoursOfWait() == 2);
  if (GENERATE(false, true)) cluster.Restart();
  for (int hour = 0; hour < 5; ++hour) CHECK(HoursOfWait() == 0);
}

TEST_CASE_METHOD(EndlessService,
                 "the back-off from a pod that never ends doubles, and others' waits do not") {
  for (const int hours : {8, 16, 32}) {
    CHECK(HoursOfWait() == 2);
    int passed = 0;
    for (; !Reserves(); ++passed) REQUIRE(HoursOfWait() == 0);
    CHECK((passed == hours - 1 || passed == hours));
  }
}

TEST_CASE_METHOD(EndlessService,
                 "a reservation around younger pods gets more time than the one that stalled") {
  CHECK(HoursOfWait() == 2);
  cluster.Add(MakeJob("batch").On("n2"));
  cluster.RemoveJob("service");
  CHECK(Count(cluster.Run(), "hold large") == 2);
  CHECK(HoursOfWait() == 4);
}

TEST_CASE("a reservation stays while the pods in its way keep ending, or while nothing is idle") {
  TestCluster cluster(ShippedConf("sla"));
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("batch", 4).Min(1).On("n1"));
  cluster.Add(MakeJob("large").Cpu("4"));
  cluster.Add(MakeJob("small").EditGroup(
      [](GroupInfo& group) { group.spec.annotations = {{"volcano.sh/sla-waiting-time", "99h"}}; }));
  CHECK(cluster.RunFor(absl::Hours(10)) == Lines{"hold large-0 n1"});
  for (const char* pod : {"batch-0", "batch-1", "batch-2"}) {
    cluster.RemovePod(pod);
    CHECK(cluster.RunFor(absl::Hours(2)).empty());
  }
  cluster.RemovePod("batch-3");
  CHECK(cluster.Run() == Lines{"bind large-0 n1"});
}

TEST_CASE("a reservation is given up whatever the endless pod keeps from it") {
  TestCluster cluster(ShippedConf("sla"));
  cluster.Add(MakeNode("n1", "5"));
  MakeJob service = MakeJob("service").On("n1");
  MakeJob large = MakeJob("large").Cpu("4");
  SECTION("its queue's quota") { cluster.Add(MakeQueue("default").Capability("cpu=4")); }
  SECTION("a host port") {
    const auto listen = [](Shape& shape) { shape.host_ports = {{.protocol = Symbol("TCP"), .port = 80}}; };
    service.EditShape(listen);
    large.EditShape(listen);
  }
  SECTION("a node, with a deadline that is a year away") {
    service.Cpu("2").EditPod([](PodInfo& pod) { pod.run_limit = absl::Hours(365 * 24); });
  }
  cluster.Add(service);
  cluster.Add(large);
  CHECK(cluster.RunFor(absl::Hours(1)) == Lines{"hold large-0 n1"});
  cluster.Add(MakeJob("small"));
  CHECK(cluster.RunFor(absl::Hours(1)).empty());
  CHECK(cluster.RunFor(absl::Hours(2)) == Lines{"bind small-0 n1"});
  CHECK_THAT(cluster.WhyPending("large"), Contains("service-0 on n1"));
}

}  // namespace basalt::test
