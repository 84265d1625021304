#include "scheduler/server/token_review.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/kube/errors.h"

namespace basalt {
namespace {

absl::StatusOr<Json> ReviewedUser(const kube::Reply& reply, absl::string_view audience) {
  if (!reply.ok()) {
    log::Warning("cannot review a caller's token: %s", kube::WithoutEcho(reply.status()).message());
    return absl::UnavailableError("the token could not be checked");
  }
  const Json review = Json::Parse(*reply);
  const JsonView status = review.view()["status"];
  // An authenticator that knows nothing of audiences accepts a token without naming any.
  const auto is_ours = [audience](JsonView each) { return each.Text() == audience; };
  if (status["authenticated"].Bool() == true &&
      (audience.empty() || std::ranges::any_of(status["audiences"].Items(), is_ours))) {
    return Json(status["user"]);
  }
  return absl::UnauthenticatedError(absl::StrCat("the API server does not accept the token",
                                                 audience.empty() ? "" : " for the audience ", audience));
}

std::string Extra(JsonView user, absl::string_view key) {
  const std::vector<JsonView> values = user["extra"][key].Items();
  return values.size() == 1 ? values[0].Text() : "";
}

}  // namespace

absl::StatusOr<kube::Request> RequestReview(absl::string_view authorization, absl::string_view audience) {
  static constexpr kube::Resource kTokenReviews{"authentication.k8s.io/v1", "TokenReview", "tokenreviews"};

  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme) || authorization.size() == kScheme.size()) {
    return absl::UnauthenticatedError("send a Kubernetes token as \"authorization: Bearer <token>\"");
  }
  Json spec = Json::Object({{"token", authorization.substr(kScheme.size())}});
  if (!audience.empty()) spec.Set("audiences", Json::Array({audience}));
  return kube::Create(kTokenReviews, "", Json::Object({{"spec", spec}}).Dump());
}

absl::StatusOr<kube::ObjectId> ReviewedPod(const kube::Reply& review, absl::string_view audience) {
  const absl::StatusOr<Json> user = ReviewedUser(review, audience);
  if (!user.ok()) return user.status();
  const std::string name = user->view()["username"].Text();
  absl::string_view account = name;
  const bool is_account = absl::ConsumePrefix(&account, "system:serviceaccount:");
  kube::ObjectId pod{{std::string(account.substr(0, account.find(':'))),
                      Extra(user->view(), "authentication.kubernetes.io/pod-name")},
                     Extra(user->view(), "authentication.kubernetes.io/pod-uid")};
  if (is_account && !pod.name.empty() && !pod.uid.empty()) return pod;
  return absl::PermissionDeniedError("the token is not bound to a pod; use one from a projected volume");
}

absl::StatusOr<Json> ReviewToken(kube::Client& client, absl::string_view authorization,
                                 const std::stop_token& stop) {
  const absl::StatusOr<kube::Request> request = RequestReview(authorization);
  if (!request.ok()) return request.status();
  return ReviewedUser(client.Call(*request, stop), "");
}

}  // namespace basalt
