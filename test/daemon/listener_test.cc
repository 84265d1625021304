// What a greedy or slow caller can take from a listener.
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <catch2/catch.hpp>
#include <list>

#include "absl/strings/match.h"
#include "scheduler/server/api/connection_limiter.h"
#include "scheduler/server/http_server.h"
#include "test/daemon/support/fixture.h"

namespace basalt::daemon_test {
namespace {

using Catch::StartsWith;

// A connection from the loopback address 127.0.0.`host`.
class Caller {
 public:
  Caller(const std::string& server, uint32_t host) {
    const auto port = static_cast<uint16_t>(std::stoi(server.substr(server.find(':') + 1)));
    const sockaddr_in from{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK - 1 + host)}};
    const sockaddr_in to{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const timeval patience{.tv_sec = 100};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    REQUIRE(bind(socket_, reinterpret_cast<const sockaddr*>(&from), sizeof(from)) == 0);
    REQUIRE(connect(socket_, reinterpret_cast<const sockaddr*>(&to), sizeof(to)) == 0);
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() { close(socket_); }

  void Say(absl::string_view bytes) const { send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  std::string Hear() const {
    std::array<char, 4096> block{};
    const ssize_t size = read(socket_, block.data(), block.size());
    if (size > 0) return {block.data(), static_cast<size_t>(size)};
    return size < 0 && errno == EAGAIN ? "silence" : "closed";
  }

  std::string HearOut() const {
    std::string heard = Hear();
    while (heard != "closed" && heard != "silence") heard = Hear();
    return heard;
  }

  bool IsCutOff() const {
    pollfd end{socket_, POLLRDHUP};
    return poll(&end, 1, 0) == 1;
  }

  std::string Ask() const {
    Say("GET / HTTP/1.1\r\n\r\n");
    return Hear();
  }

 private:
  const int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

struct Listener {
  const std::string address = FreeAddress();
  const std::unique_ptr<HttpServer> server = Must(HttpServer::Start(
      {.address = address, .most_connections = 8},
      [](const HttpServer::Request& /*request*/, const HttpServer::Respond& respond) { respond({}); }));
};

}  // namespace

TEST_CASE_METHOD(Listener, "a caller that hoards connections loses its own, and shuts nobody out") {
  const Caller old(address, 2);
  std::list<Caller> hoard;
  while (hoard.size() < 100) hoard.emplace_back(address, 3);
  CHECK_THAT(Caller(address, 4).Ask(), StartsWith("HTTP/1.1 200"));
  CHECK_THAT(old.Ask(), StartsWith("HTTP/1.1 200"));
  CHECK(hoard.front().Hear() == "closed");
}

TEST_CASE_METHOD(Listener, "a caller that asks without pause is refused, and others are not") {
  const Caller greedy(address, 2);
  int served = 0;
  std::string answer;
  while (served < 100'000 && absl::StartsWith(answer = greedy.Ask(), "HTTP/1.1 200")) ++served;
  CHECK(served >= 1000);
  CHECK_THAT(answer, StartsWith("HTTP/1.1 429") && Catch::Contains("more than 1000 requests in 5 s"));
  CHECK_THAT(Caller(address, 3).Ask(), StartsWith("HTTP/1.1 200"));
}

TEST_CASE("a listener on a name can be reached over IPv4") {
  const std::string address = FreeAddress();
  const ListeningSocket listener =
      Must(ListenOn(Must(Address::Parse("localhost" + address.substr(address.find(':'))))));
  CHECK_FALSE(Caller(address, 2).IsCutOff());
  close(listener.descriptor);
}

TEST_CASE(
    "a connection limiter counts only open connections, and cuts those of the address that hoards them") {
  const std::string address = FreeAddress();
  std::vector<int> kept;
  std::atomic<bool> keep = true;
  {
    const ConnectionLimiter limiter(Must(ListenOn(Must(Address::Parse(address)))), 8, [&](int socket) {
      if (!keep) return static_cast<void>(close(socket));
      kept.push_back(socket);
      send(socket, "hello", 5, MSG_NOSIGNAL);
    });
    const Caller old(address, 2);
    CHECK(old.Hear() == "hello");
    keep = false;
    for (uint32_t host = 10; host < 30; ++host) CHECK(Caller(address, host).Hear() == "closed");
    keep = true;
    std::list<Caller> hoard;
    while (hoard.size() < 20) hoard.emplace_back(address, 3);
    const Caller late(address, 4);
    CHECK(late.Hear() == "hello");
    CHECK(hoard.front().HearOut() == "closed");
    CHECK_FALSE(hoard.back().IsCutOff());
    CHECK_FALSE(old.IsCutOff());
  }
  for (const int socket : kept) close(socket);
}

TEST_CASE_METHOD(Fixture, "a caller that hoards gRPC connections keeps only so many") {
  const std::string address = Run({}).grpc_address();
  std::list<Caller> hoard;
  while (hoard.size() < 400) hoard.emplace_back(address, 3);
  CHECK(Caller(address, 4).Hear() != "closed");  // The server speaks first.
  CHECK(std::ranges::count_if(hoard, &Caller::IsCutOff) >= 400 - 256);
}

// It waits for 30 s, so `make chaos` runs it.
TEST_CASE_METHOD(Fixture, "every listener closes a connection that never finishes a request",
                 "[.slow-callers]") {
  const std::string route = FreeAddress();
  const std::string health = FreeAddress();
  Program& basalt = Run({"--workload-address=" + route, "--enable-healthz", "--healthz-address=" + health});
  std::list<Caller> slow;
  for (const std::string& address : {route, health})
    slow.emplace_back(address, 2).Say("GET / HTTP/1.1\r\nHost");
  slow.emplace_back(basalt.grpc_address(), 2).Say("PRI * HTTP/2.0");
  for (const Caller& caller : slow) CHECK(caller.HearOut() == "closed");
}

}  // namespace basalt::daemon_test
