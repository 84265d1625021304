#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scheduler/kube/lease.h"
#include "scheduler/kube/resource.h"
#include "scheduler/server/http_server.h"
#include "scheduler/session/scheduler.h"

namespace basalt {

struct ConfOptions {
  kube::ObjectKey config_map{"volcano-system", "volcano-scheduler-configmap"};
  std::string key = "volcano-scheduler.conf";
  // Read instead of the ConfigMap if it is set. The ConfigMap still names where events and the last good conf
  // go.
  std::filesystem::path file;
};

struct GrpcOptions {
  std::string address = "127.0.0.1:9090";  // Empty for no server.
  // With these, callers also need a Kubernetes token. Without them the address must be a loopback one.
  std::filesystem::path certificate_file;
  std::filesystem::path key_file;
};

struct CheckpointEndpointOptions {
  HttpServer::Options listener;        // Without an address, nothing is served.
  std::string audience = "basalt.sh";  // Of callers' tokens. Empty for the API server's own.
  // For the job plugin `checkpoint`.
  std::string url;  // How pods reach the listener. Empty if its own address says.
  std::string sidecar_image;
};

struct DaemonOptions {
  std::vector<std::string> scheduler_names = {"volcano", "basalt"};  // The first is the source of events.
  // Labels, of which a node needs any one. Empty for every node.
  std::vector<std::pair<std::string, std::string>> node_selector;
  // Used in place of `default`, which the CRDs store when an object names no queue.
  std::string default_queue = "default";
  ConfOptions conf;
  SchedulerOptions scheduler;
  bool job_controller = true;
  bool cron_controller = true;
  bool flow_controller = true;
  bool podgroup_controller = true;
  bool queue_controller = true;
  bool hypernode_controller = true;
  bool leader_elect = true;
  kube::LeaseOptions lease{.lease = {"volcano-system", "volcano"}};  // The daemon fills in the identity.
  bool dry_run = false;
  bool force = false;                                     // Start even beside a running Volcano.
  std::vector<std::string> listen_addresses = {":8080"};  // Each serves /healthz, /readyz and /metrics.
  GrpcOptions grpc;
  std::string api_service_address;  // For the API server's aggregation layer. Empty for none.
  CheckpointEndpointOptions workloads;
};

}  // namespace basalt
