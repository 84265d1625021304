#include "test/daemon/support/fault_proxy.h"

#include <sys/socket.h>
#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "test/harness/await.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::daemon_test {
namespace {

constexpr absl::string_view kStreamHead =
    "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n";

std::optional<kube::Request> ReadRequest(int connection) {
  std::string head;
  for (char c = 0; !absl::EndsWith(head, "\r\n\r\n"); head += c) {
    if (read(connection, &c, 1) != 1) return std::nullopt;
  }
  const std::vector<std::string> words = absl::StrSplit(head, absl::MaxSplits(' ', 2));
  kube::Request request{.method = words.at(0), .target = words.at(1), .silence_limit = absl::Minutes(1)};
  for (const absl::string_view line : absl::StrSplit(head, "\r\n")) {
    std::pair<std::string, std::string> header = absl::StrSplit(line, absl::MaxSplits(':', 1));
    absl::StripAsciiWhitespace(&header.second);
    if (header.first == "Accept") request.accept = header.second;
    if (header.first == "Content-Type") request.content_type = header.second;
    if (size_t size = 0; header.first == "Content-Length" && absl::SimpleAtoi(header.second, &size)) {
      request.body.resize(size);
    }
  }
  const auto size = static_cast<ssize_t>(request.body.size());
  if (size > 0 && recv(connection, request.body.data(), size, MSG_WAITALL) != size) return std::nullopt;
  return request;
}

absl::Status Send(int connection, absl::string_view bytes) {
  const bool sent = send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL) >= 0;
  return sent ? absl::OkStatus() : absl::CancelledError("the caller has hung up");
}

std::string Chunk(absl::string_view piece) {
  return absl::StrCat(absl::Hex(piece.size()), "\r\n", piece, "\r\n");
}

std::string WholeAnswer(int code, absl::string_view body) {
  return absl::StrCat("HTTP/1.1 ", code, " X\r\nConnection: close\r\nContent-Length: ", body.size(),
                      "\r\n\r\n", body);
}

}  // namespace

FaultProxy::FaultProxy(const kube::ClusterConfig& server)
    : token_(server.token),
      server_(harness::Must(kube::MakeTransport(server))),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      port_(sandbox::ListenOnLoopback(listener_)) {
  acceptor_ = std::thread([this] { Accept(); });
}

FaultProxy::~FaultProxy() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  close(listener_);
}

std::string FaultProxy::url() const { return absl::StrCat("http://127.0.0.1:", port_); }

void FaultProxy::Inject(std::string prefix, Fault fault, int times) {
  const std::lock_guard lock(mutex_);
  rules_.push_back({std::move(prefix), std::move(fault), times});
}

std::vector<FaultProxy::Call> FaultProxy::Calls(absl::string_view prefix) const {
  const std::lock_guard lock(mutex_);
  std::vector<Call> chosen;
  for (const Call& call : calls_) {
    if (absl::StartsWith(call.line, prefix)) chosen.push_back(call);
  }
  return chosen;
}

std::vector<std::string> FaultProxy::Writes() const {
  std::vector<std::string> lines;
  for (const Call& call : Calls()) {
    if (absl::StartsWith(call.line, "GET") || absl::StartsWith(call.line, "PUT /apis/coordination")) continue;
    lines.push_back(call.line);
  }
  return lines;
}

void FaultProxy::Accept() {
  for (int connection = 0; (connection = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    relays_.emplace_back([this, connection](const std::stop_token& stop) {
      Relay(connection, stop);
      close(connection);
    });
  }
}

void FaultProxy::Relay(int connection, const std::stop_token& stop) {
  const std::optional<kube::Request> request = ReadRequest(connection);
  if (!request) return;
  const Fault fault = Record(*request);
  if (fault.before) fault.before();

  absl::StatusOr<kube::Response> response;
  if (fault.pass_on) {
    response = server_->Stream(*request, token_, stop, [&](absl::string_view piece) {
      if (fault.answer) return absl::OkStatus();
      return Send(connection, piece.empty() ? std::string(kStreamHead) : Chunk(piece));
    });
  }
  std::string rest;
  if (fault.answer) {
    rest = fault.answer == 0 ? std::string(kStreamHead) : WholeAnswer(*fault.answer, "");
  } else if (response.ok()) {
    rest = response->code / 100 == 2 ? Chunk("") : WholeAnswer(response->code, response->body);
  }
  Send(connection, rest).IgnoreError();
}

FaultProxy::Fault FaultProxy::Record(const kube::Request& request) {
  const std::lock_guard lock(mutex_);
  const Call& call = calls_.emplace_back(absl::StrCat(request.method, " ", request.target), request.body);
  for (Rule& rule : rules_) {
    if (rule.times == 0 || !absl::StartsWith(call.line, rule.prefix)) continue;
    --rule.times;
    return rule.fault;
  }
  return {};
}

}  // namespace basalt::daemon_test
