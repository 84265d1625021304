#include "scheduler/remote/caller.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/base/text.h"

namespace basalt::remote {
absl::StatusOr<std::shared_ptr<Channel>> Caller::Open() {
  const std::lock_guard lock(mutex_);
  if (channel_) return channel_;
  TlsFiles tls;
  BASALT_RETURN_IF_ERROR(ReadIfNamed(endpoint_.ca_file, tls.ca));
  BASALT_RETURN_IF_ERROR(ReadIfNamed(endpoint_.certificate_file, tls.certificate));
  BASALT_RETURN_IF_ERROR(ReadIfNamed(endpoint_.key_file, tls.key));
  absl::StatusOr<std::unique_ptr<Channel>> channel = endpoint_.protocol == Endpoint::Protocol::kGrpc
                                                         ? MakeGrpcChannel(endpoint_, tls)
                                                         : MakeExtenderChannel(endpoint_, tls);
  if (!channel.ok()) return channel.status();
  return channel_ = *std::move(channel);
}

absl::StatusOr<Opinions> Caller::Call(const Question& question, const std::stop_token& stop) {
  const absl::StatusOr<std::shared_ptr<Channel>> channel = Open();
  if (!channel.ok()) return channel.status();
  absl::StatusOr<Opinions> opinions = (*channel)->Ask(question, stop);
  if (!opinions.ok()) return opinions;
  for (const auto& [subject, opinion] : *opinions) {
    if (!std::isfinite(opinion.number))
      return absl::InvalidArgumentError(absl::StrCat("its number for ", Quote(subject), " is not finite"));
  }
  return opinions;
}

Answer Caller::Ask(const Question& question, const std::stop_token& stop) {
  absl::StatusOr<Opinions> opinions = Call(question, stop);
  const std::string error(opinions.status().message());
  const std::lock_guard lock(mutex_);
  if (std::exchange(last_error_, error) != error && !stop.stop_requested()) {
    if (opinions.ok()) {
      log::Info("the plugin at %s answers again", endpoint_.address);
    } else {
      log::Warning("the plugin at %s cannot be asked: %s", endpoint_.address, error);
    }
  }
  if (opinions.ok()) return {.opinions = *std::move(opinions)};
  const bool unreachable =
      absl::IsUnavailable(opinions.status()) || absl::IsDeadlineExceeded(opinions.status());
  if (unreachable) channel_.reset();
  return {.error = error, .unreachable = unreachable};
}

}  // namespace basalt::remote
