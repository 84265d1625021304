#pragma once

#include <string>

namespace basalt::sandbox {

// PEM text.
struct Identity {
  std::string certificate;
  std::string key;
};

// The secrets of one throwaway cluster, under authorities of its own.
struct Credentials {
  static Credentials Generate();

  std::string authority;            // Its PEM certificate. The key is discarded.
  Identity server;                  // Valid for 127.0.0.1 and localhost.
  Identity admin;                   // A client in the group system:masters.
  std::string proxy_authority;      // Of the aggregation layer, which must not trust ordinary clients.
  Identity proxy;                   // What the API server shows to the servers behind it.
  std::string admin_token;          // A bearer token with the same rights.
  std::string service_account_key;  // Signs service account tokens.
};

}  // namespace basalt::sandbox
