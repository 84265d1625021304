#pragma once

#include <memory>
#include <stop_token>

#include "absl/status/statusor.h"
#include "scheduler/session/question.h"

namespace basalt::remote {

using Opinions = std::map<std::string, Opinion>;

// The way to one remote plugin. Thread-safe.
class Channel {
 public:
  virtual ~Channel() = default;
  // Blocks. It makes as many calls as the question takes, each within the endpoint's timeout, and fails with
  // the first that fails.
  virtual absl::StatusOr<Opinions> Ask(const Question& question, const std::stop_token& stop) = 0;
};

// The contents of an endpoint's files. Each is empty if the endpoint names none.
struct TlsFiles {
  std::string ca;
  std::string certificate;
  std::string key;
};

// Neither connects yet.
std::unique_ptr<Channel> MakeGrpcChannel(const Endpoint& endpoint, const TlsFiles& tls);
absl::StatusOr<std::unique_ptr<Channel>> MakeExtenderChannel(const Endpoint& endpoint, const TlsFiles& tls);

}  // namespace basalt::remote
