// basalt version
#include "scheduler/cli/commands/connection.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/cli/commands/scheduler_client.h"

namespace basalt::commands {

// What cannot be asked is only remarked on: the command is also how one checks an install.
absl::Status Version(const Options& options, bool client_only) {
  Json versions = Json::Object({{"client", BASALT_VERSION}});
  if (!client_only) {
    const absl::StatusOr<Connection> cluster = Connection::Open(options);
    const SchedulerClient client(options, cluster.ok() ? &*cluster : nullptr);
    if (const auto scheduler = client.Ask(v1::GetVersionRequest()); scheduler.ok()) {
      versions.Set("scheduler", scheduler->version());
    } else {
      Remark(scheduler.status().message());
    }
    const absl::StatusOr<Json> server = cluster.ok() ? cluster->Do({.target = "/version"}) : cluster.status();
    if (server.ok()) {
      versions.Set("kubernetes", server->view()["gitVersion"].Text());
    } else {
      Remark(server.status().message());
    }
  }
  if (options.structured()) return PrintObject(options, versions.view());
  Page page;
  page.Field("Client", versions.view()["client"].Text());
  page.Field("Scheduler", versions.view()["scheduler"].Text());
  page.Field("Kubernetes", versions.view()["kubernetes"].Text());
  return page.Print();
}

}  // namespace basalt::commands
