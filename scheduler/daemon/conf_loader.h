#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "scheduler/daemon/conf_source.h"
#include "scheduler/executor/context.h"
#include "scheduler/session/scheduler.h"

namespace basalt {

// Decides which conf the scheduler runs. It belongs to the loop's thread.
//
// A good conf takes effect and is stored in the ConfigMap `<name>-last-good`. A bad or absent one leaves what
// is in effect; if nothing is yet, the stored conf is used. With none stored, an absent conf means the
// built-in one and a bad conf means that nothing is scheduled.
class ConfLoader {
 public:
  ConfLoader(const Context& context, Scheduler& scheduler, ConfOptions options);

  // Until this is called, nothing is written.
  void Start();

  void OnReading(ConfReading reading);

  // OK once a conf is in effect; otherwise it says why none is.
  const absl::Status& status() const { return status_; }
  // Of the conf in effect.
  const std::string& text() const { return text_; }

 private:
  absl::Status Apply(absl::string_view text, absl::string_view origin);
  void Report(kube::Event::Type type, std::string reason, std::string message);
  void Publish();
  Detached FallBack();
  Detached Store();

  const Context& context_;
  Scheduler& scheduler_;
  const ConfOptions options_;
  const std::string origin_;
  const kube::ObjectKey store_;

  std::optional<ConfReading> reading_;
  absl::Status status_ = absl::UnavailableError("the scheduler conf has not been read yet");
  std::string text_;
  std::optional<std::string> unstored_;
  std::vector<kube::Event> unreported_;  // About the latest reading.
  bool started_ = false;
  bool storing_ = false;
};

}  // namespace basalt
