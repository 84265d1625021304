#include "scheduler/kube/access.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace basalt::kube {

Access Access::To(absl::string_view verb, const Resource& resource, const ObjectKey& key) {
  const size_t slash = resource.api_version.find('/');
  const absl::string_view group =
      slash == absl::string_view::npos ? "" : resource.api_version.substr(0, slash);
  return {std::string(verb), std::string(group), std::string(resource.plural), key};
}

std::string Access::ToString() const {
  return absl::StrCat(verb, " ", resource, group.empty() ? "" : ".", group, key.name.empty() ? "" : " ",
                      key.name, key.ns.empty() ? "" : " in namespace ", key.ns);
}

absl::StatusOr<bool> IsAllowed(Client& client, JsonView user, const Access& access,
                               const std::stop_token& stop) {
  static constexpr Resource kReviews{"authorization.k8s.io/v1", "SubjectAccessReview",
                                     "subjectaccessreviews"};
  static constexpr Resource kOwnReviews{"authorization.k8s.io/v1", "SelfSubjectAccessReview",
                                        "selfsubjectaccessreviews"};

  const std::pair<std::string, std::string> resource = absl::StrSplit(access.resource, '/');
  Json spec = Json::Object({{"resourceAttributes", Json::Object({{"verb", access.verb},
                                                                 {"group", access.group},
                                                                 {"resource", resource.first},
                                                                 {"subresource", resource.second},
                                                                 {"namespace", access.key.ns},
                                                                 {"name", access.key.name}})}});
  if (user) spec.Set("user", user["username"].Text());
  for (const char* field : {"uid", "groups", "extra"}) {
    if (user[field]) spec.Set(field, Json(user[field]));
  }
  const Reply reply =
      client.Call(Create(user ? kReviews : kOwnReviews, "", Json::Object({{"spec", spec}}).Dump()), stop);
  if (!reply.ok()) return reply.status();
  return Json::Parse(*reply).view()["status"]["allowed"].Bool() == true;
}

}  // namespace basalt::kube
