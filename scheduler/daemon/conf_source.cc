#include "scheduler/daemon/conf_source.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

#include "absl/strings/str_cat.h"
#include "scheduler/base/file.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/base/text.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/watch/watcher.h"

namespace basalt {
namespace {

class ConfigMapSource final : public ConfSource {
 public:
  ConfigMapSource(kube::Client& client, const ConfOptions& options, Listener listener)
      : key_(options.key),
        listener_(std::move(listener)),
        watcher_(client,
                 {.resource = kube::kConfigMaps,
                  .ns = options.config_map.ns,
                  .field_selector = "metadata.name=" + options.config_map.name,
                  .as_json = true},
                 {.on_object = [this](const kube::WireObject& map) { Tell({TextOf(map.json), map.uid}); },
                  .on_deleted = [this](const kube::ObjectKey&) { TellAbsent(); },
                  .on_sync = [this](const absl::Status& sync) { OnSync(sync); }}) {}

 private:
  absl::StatusOr<std::string> TextOf(JsonView map) const {
    if (const JsonView text = map["data"][key_]) return text.Text();
    return absl::InvalidArgumentError(absl::StrCat("the ConfigMap has no key ", Quote(key_)));
  }

  void OnSync(const absl::Status& sync) {
    if (sync.ok()) {
      if (!told_) TellAbsent();
      return;
    }
    const std::string message = absl::StrCat("cannot watch the scheduler's ConfigMap: ", sync.message());
    log::Warning("%s", message);
    if (!told_) listener_({absl::UnavailableError(message)});
  }

  void TellAbsent() { Tell({absl::NotFoundError("there is no such ConfigMap")}); }

  void Tell(ConfReading reading) {
    told_ = true;
    listener_(std::move(reading));
  }

  const std::string key_;
  const Listener listener_;
  bool told_ = false;
  kube::Watcher watcher_;  // Last, so that it stops before the rest is destroyed.
};

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

// Watches folders, not the file: editors and the kubelet replace it, the kubelet by swapping a link.
class FileSource final : public ConfSource {
 public:
  static absl::StatusOr<std::unique_ptr<ConfSource>> Open(const std::filesystem::path& file,
                                                          Listener listener) {
    Descriptor changes(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
    if (changes.get() < 0 || !WatchFolderOf(changes, file)) return CannotWatch(file);
    Descriptor stopped(eventfd(0, EFD_CLOEXEC));
    if (stopped.get() < 0) return CannotWatch(file);
    return std::make_unique<FileSource>(file, std::move(listener), std::move(changes), std::move(stopped));
  }

  FileSource(std::filesystem::path file, Listener listener, Descriptor changes, Descriptor stopped)
      : file_(std::move(file)),
        listener_(std::move(listener)),
        changes_(std::move(changes)),
        stopped_(std::move(stopped)),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

 private:
  // Lets a writer finish, so that half a file is seldom read.
  static constexpr absl::Duration kSettle = absl::Milliseconds(50);

  static absl::Status CannotWatch(const std::filesystem::path& file) {
    const int error = errno;
    return absl::ErrnoToStatus(error, absl::StrCat("cannot watch the folder of ", file.string()));
  }

  static bool WatchFolderOf(const Descriptor& changes, const std::filesystem::path& file) {
    const std::filesystem::path folder = file.has_parent_path() ? file.parent_path() : ".";
    return inotify_add_watch(changes.get(), folder.c_str(),
                             IN_CLOSE_WRITE | IN_MOVED_TO | IN_CREATE | IN_DELETE) >= 0;
  }

  void Run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { eventfd_write(stopped_.get(), 1); });
    do {
      std::array<char, 4096> ignored{};
      while (read(changes_.get(), ignored.data(), ignored.size()) > 0) continue;
      std::error_code error;
      const std::filesystem::path target = std::filesystem::canonical(file_, error);
      if (!error) WatchFolderOf(changes_, target);

      absl::StatusOr<std::string> text = ReadSmallFile(file_);
      // The file was asked for by name, so its absence is a fault and no reason to use the built-in conf.
      if (!text.ok()) text = absl::InvalidArgumentError(text.status().message());
      listener_({std::move(text)});

      std::array<pollfd, 2> waits{{{changes_.get(), POLLIN}, {stopped_.get(), POLLIN}}};
      poll(waits.data(), waits.size(), /*timeout=*/-1);
    } while (kube::SleepFor(kSettle, stop));
  }

  const std::filesystem::path file_;
  const Listener listener_;
  const Descriptor changes_;
  const Descriptor stopped_;
  std::jthread thread_;  // Last, so that it stops before the rest is destroyed.
};

}  // namespace

absl::StatusOr<std::unique_ptr<ConfSource>> ConfSource::Start(kube::Client& client,
                                                              const ConfOptions& options, Listener listener) {
  if (!options.file.empty()) return FileSource::Open(options.file, std::move(listener));
  return std::make_unique<ConfigMapSource>(client, options, std::move(listener));
}

}  // namespace basalt
