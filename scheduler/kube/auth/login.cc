#include "scheduler/kube/auth/login.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/kube/auth/exec_plugin.h"
#include "scheduler/kube/backoff.h"

namespace basalt::kube {
namespace {

constexpr absl::Duration kReadFilesEvery = absl::Minutes(1);
constexpr absl::Duration kRenewAhead = absl::Minutes(1);
constexpr absl::Duration kLongestWait = absl::Hours(24 * 365);

bool UsesPlugin(const ClusterConfig& config) {
  return config.exec && config.token.empty() && config.token_file.empty() &&
         config.client_certificate_pem.empty();
}

bool UsesFiles(const ClusterConfig& config) {
  return !config.token_file.empty() || !config.client_certificate_file.empty();
}

absl::StatusOr<Credential> Obtain(const ClusterConfig& config, const std::stop_token& stop) {
  if (UsesPlugin(config)) return RunExecPlugin(*config.exec, stop);
  std::string token = config.token;
  ClientCertificate certificate{config.client_certificate_pem, config.client_key_pem};
  BASALT_RETURN_IF_ERROR(ReadIfNamed(config.token_file, token));
  BASALT_RETURN_IF_ERROR(ReadIfNamed(config.client_certificate_file, certificate.chain_pem));
  BASALT_RETURN_IF_ERROR(ReadIfNamed(config.client_key_file, certificate.key_pem));
  return Credential::Of(std::move(token), std::move(certificate));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Login>> Login::Start(const ClusterConfig& config,
                                                    const std::stop_token& stop) {
  absl::StatusOr<Credential> first = Obtain(config, stop);
  if (!first.ok()) return first.status();
  return std::make_unique<Login>(config, *std::move(first));
}

Login::Login(ClusterConfig config, Credential first)
    : config_(std::move(config)), current_(std::make_shared<const Credential>(std::move(first))) {
  if (UsesPlugin(config_) || UsesFiles(config_)) {
    thread_ = std::jthread([this](const std::stop_token& stop) { KeepFresh(stop); });
  }
}

Login::Shared Login::Current() {
  const std::lock_guard lock(mutex_);
  return current_;
}

Login::Shared Login::AwaitUsable(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (wanted_ || current_->expires_at <= absl::Now()) {
    wanted_ = true;
    changed_.notify_all();
    changed_.wait(lock, stop, [this, before = attempts_] { return attempts_ != before; });
  }
  return current_;
}

void Login::OnRefused(const Shared& credential) {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable() || credential != current_) return;
  wanted_ = true;
  changed_.notify_all();
}

absl::Status Login::fault() {
  const std::lock_guard lock(mutex_);
  return fault_;
}

// A plugin with a cache gives the same credential until it has nearly expired, so the waits halve.
absl::Duration Login::TimeUntilRenewal(const Credential& credential) const {
  if (!UsesPlugin(config_)) return kReadFilesEvery;
  const absl::Duration left = credential.expires_at - absl::Now();
  if (left <= absl::ZeroDuration()) return kLongestWait;  // Until a request wants one.
  return std::min(left - std::min(left / 2, kRenewAhead), kLongestWait);
}

void Login::KeepFresh(const std::stop_token& stop) {
  // Credentials that are refused as fast as they come must not make a plugin run without pause.
  Backoff pause(absl::Milliseconds(100), absl::Seconds(5));
  std::unique_lock lock(mutex_);
  while (true) {
    const absl::Time idle_since = absl::Now();
    changed_.wait_for(lock, stop, absl::ToChronoNanoseconds(TimeUntilRenewal(*current_)),
                      [this] { return wanted_; });
    lock.unlock();
    if (absl::Now() - idle_since > kRenewAhead / 4) pause.Reset();
    if (!SleepFor(idle_since + pause.Next() - absl::Now(), stop)) return;
    absl::StatusOr<Credential> next = Obtain(config_, stop);
    if (stop.stop_requested()) return;

    lock.lock();
    if (std::exchange(fault_, next.status()) != next.status() && !next.ok()) {
      log::Warning("keeping the last credential: %s", next.status().message());
    }
    if (next.ok()) current_ = std::make_shared<const Credential>(*std::move(next));
    wanted_ = false;
    ++attempts_;
    changed_.notify_all();
  }
}

}  // namespace basalt::kube
