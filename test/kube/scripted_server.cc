#include "test/kube/scripted_server.h"

#include <sys/socket.h>
#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::kube {

ScriptedServer::Answer ScriptedServer::Whole(int code, const std::string& body, const std::string& headers) {
  return {absl::StrCat("HTTP/1.1 ", code, " X\r\nConnection: close\r\nContent-Length: ", body.size(), "\r\n",
                       headers, "\r\n", body)};
}

ScriptedServer::Answer ScriptedServer::Unfinished(const std::string& body, bool then_hang) {
  return {absl::StrCat("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", absl::Hex(body.size()),
                       "\r\n", body, "\r\n"),
          then_hang};
}

ScriptedServer::ScriptedServer(std::vector<Answer> script)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), port_(sandbox::ListenOnLoopback(listener_)) {
  thread_ = std::thread([this, script = std::move(script)] { Serve(script); });
}

ScriptedServer::~ScriptedServer() {
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
  for (const int connection : hanging_) close(connection);
}

std::string ScriptedServer::url() const { return absl::StrCat("http://127.0.0.1:", port_); }

std::vector<std::string> ScriptedServer::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void ScriptedServer::Serve(const std::vector<Answer>& script) {
  for (size_t turn = 0;; ++turn) {
    const int connection = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    if (connection < 0) return;
    std::string head;
    for (char c = 0; !absl::EndsWith(head, "\r\n\r\n") && read(connection, &c, 1) == 1;) head += c;
    {
      const std::scoped_lock lock(mutex_);
      requests_.push_back(head);
    }
    const Answer answer = turn < script.size() ? script[turn] : Answer{.then_hang = true};
    send(connection, answer.bytes.data(), answer.bytes.size(), MSG_NOSIGNAL);
    if (answer.then_hang) {
      hanging_.push_back(connection);
    } else {
      close(connection);
    }
  }
}

}  // namespace basalt::kube
