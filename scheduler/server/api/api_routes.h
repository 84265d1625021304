#pragma once

// Where the API server offers the calls of proto/basalt/api.proto. Each is a resource that can only be
// created, as a SubjectAccessReview is.

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "proto/basalt/api.pb.h"

namespace basalt::api {

inline constexpr const char* kGroupVersion = "api.basalt.sh/v1";
inline constexpr const char* kApiPath = "/apis/api.basalt.sh/v1";
inline constexpr const char* kProtobufType = "application/x-protobuf";

template <typename Answer>
struct Route {
  using Response = Answer;
  const char* resource;
  const char* kind;
};

constexpr Route<v1::Explanation> RouteOf(const v1::ExplainRequest& /*request*/) {
  return {"explanations", "Explanation"};
}
constexpr Route<v1::WhatIfResponse> RouteOf(const v1::WhatIfRequest& /*request*/) {
  return {"forecasts", "Forecast"};
}
constexpr Route<v1::ListStartsResponse> RouteOf(const v1::ListStartsRequest& /*request*/) {
  return {"startestimates", "StartEstimate"};
}
constexpr Route<v1::Overview> RouteOf(const v1::GetOverviewRequest& /*request*/) {
  return {"overviews", "Overview"};
}
constexpr Route<v1::ListQueuesResponse> RouteOf(const v1::ListQueuesRequest& /*request*/) {
  return {"queuereports", "QueueReport"};
}
constexpr Route<v1::GetVersionResponse> RouteOf(const v1::GetVersionRequest& /*request*/) {
  return {"schedulerversions", "SchedulerVersion"};
}

template <typename Request>
using ResponseTo = typename decltype(RouteOf(Request()))::Response;

constexpr int HttpCodeOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return 400;
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    default:
      return 503;
  }
}

}  // namespace basalt::api
