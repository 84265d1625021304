#include "scheduler/kube/token.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/kube/file.h"
#include "scheduler/log/log.h"

namespace basalt::kube {

absl::Status TokenSource::Refresh() {
  const absl::MutexLock lock(&mutex_);
  read_at_ = absl::Now();
  absl::StatusOr<std::string> token = file_.empty() ? token_ : ReadSmallFile(file_);
  if (!token.ok()) return token.status();

  absl::StripAsciiWhitespace(&*token);
  if (token->empty() && !file_.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("token file ", file_.string(), " is empty"));
  }
  // It goes into a header as it is.
  if (std::ranges::any_of(*token, absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError("the token holds a line break or another control character");
  }
  token_ = *std::move(token);
  return absl::OkStatus();
}

std::string TokenSource::Get() {
  {
    const absl::MutexLock lock(&mutex_);
    if (file_.empty() || absl::Now() - read_at_ < absl::Minutes(1)) return token_;
  }
  if (const absl::Status status = Refresh(); !status.ok()) {
    log::Warning("keeping the last token: %s", status.message());
  }
  const absl::MutexLock lock(&mutex_);
  return token_;
}

}  // namespace basalt::kube
