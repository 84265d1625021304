#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "scheduler/kube/watch/watcher.h"
#include "scheduler/server/api/api_handler.h"
#include "scheduler/server/call_threads.h"
#include "scheduler/server/http_server.h"

namespace basalt {

// Serves Basalt's API behind the API server's aggregation layer, so that a kubeconfig is all that a user
// needs.
//
// The API server authenticates the user, and names them in headers. Only the API server can connect, because
// the handshake demands its front-proxy certificate.
class AggregatedApi {
 public:
  AggregatedApi(kube::Client& client, ApiHandler& handler);
  ~AggregatedApi() { stop_.request_stop(); }

  absl::Status Listen(const std::string& address);

 private:
  struct Resource {
    const char* kind;
    std::function<HttpServer::Response(const ApiHandler::Caller&, const HttpServer::Request&)> answer;
  };

  template <typename Request>
  void Offer();
  void OnTrust(JsonView config_map);
  void OnRequest(HttpServer::Request request, const HttpServer::Respond& respond);
  HttpServer::Response Discovery() const;

  kube::Client& client_;
  ApiHandler& handler_;
  std::map<std::string, Resource> resources_;
  std::stop_source stop_;

  std::mutex mutex_;  // Of the next two.
  std::string authorities_;
  std::vector<std::string> proxy_names_;

  // Last, so that they stop before the rest is destroyed. One user cannot take all of the handler's calls.
  CallThreads threads_{/*most=*/16, /*most_each=*/5};
  kube::Watcher trust_;
  std::unique_ptr<HttpServer> server_;
};

}  // namespace basalt
