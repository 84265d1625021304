// What a greedy or slow caller can take from an HTTP listener.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <catch2/catch.hpp>
#include <list>

#include "absl/strings/match.h"
#include "scheduler/daemon/http_server.h"
#include "test/daemon/rig/scene.h"

namespace basalt::rig {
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

// It waits for 30 s, so `make chaos` runs it.
TEST_CASE_METHOD(Scene, "every listener closes a connection that never finishes a request",
                 "[.slow-callers]") {
  const std::string route = FreeAddress();
  const std::string health = FreeAddress();
  Program& basalt = Run({"--workload-address=" + route, "--enable-healthz", "--healthz-address=" + health});
  std::list<Caller> slow;
  for (const std::string& address : {route, health})
    slow.emplace_back(address, 2).Say("GET / HTTP/1.1\r\nHost");
  slow.emplace_back(basalt.grpc_address(), 2).Say("PRI * HTTP/2.0");
  for (const Caller& caller : slow) {
    std::string heard = caller.Hear();
    while (heard != "closed" && heard != "silence") heard = caller.Hear();
    CHECK(heard == "closed");
  }
}

}  // namespace basalt::rig
