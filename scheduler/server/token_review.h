#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/client.h"

// Asks the API server whose bearer token a caller has sent. No error quotes the token.
namespace basalt {

// `authorization` is the header's value. An empty audience means the API server's own.
absl::StatusOr<kube::Request> RequestReview(absl::string_view authorization, absl::string_view audience = "");

// The pod that the token is bound to. Unauthenticated if the token is refused, PermissionDenied if it is not
// a pod's, and Unavailable if it could not be checked.
absl::StatusOr<kube::ObjectId> ReviewedPod(const kube::Reply& review, absl::string_view audience);

// The UserInfo of the token's owner, if the API server accepts it. Blocks.
absl::StatusOr<Json> ReviewToken(kube::Client& client, absl::string_view authorization,
                                 const std::stop_token& stop = {});

}  // namespace basalt
