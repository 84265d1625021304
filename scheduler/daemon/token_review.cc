#include "scheduler/daemon/token_review.h"

#include "absl/strings/strip.h"
#include "scheduler/kube/json.h"
#include "scheduler/log/log.h"

namespace basalt {

absl::Status ReviewToken(kube::Client& client, absl::string_view authorization) {
  using kube::Json;
  static constexpr kube::Resource kTokenReviews{"authentication.k8s.io/v1", "TokenReview", "tokenreviews"};

  if (!absl::ConsumePrefix(&authorization, "Bearer ") || authorization.empty()) {
    return absl::UnauthenticatedError("send a Kubernetes token as \"authorization: Bearer <token>\"");
  }
  const Json review = Json::Object({{"spec", Json::Object({{"token", authorization}})}});
  const kube::Reply reply = client.Call(kube::Create(kTokenReviews, "", review.Dump()));
  if (!reply.ok()) {
    log::Warning("cannot review a caller's token: %s", reply.status().message());
    return absl::UnauthenticatedError("the token could not be checked");
  }
  if (Json::Parse(*reply).view()["status"]["authenticated"].Bool() == true) return absl::OkStatus();
  return absl::UnauthenticatedError("the API server does not accept the token");
}

}  // namespace basalt
