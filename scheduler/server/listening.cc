#include "scheduler/server/listening.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <memory>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace basalt {
namespace {

// NotFound if the host, or the machine, has no address of that family.
absl::StatusOr<ListeningSocket> ListenOnHost(const std::string& host, int port, int family) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), absl::StrCat(port).c_str(), &hints, &found); error != 0)
    return absl::NotFoundError(gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  const ListeningSocket listener{socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                                 family == AF_INET6};
  if (listener.descriptor < 0) return absl::NotFoundError(std::generic_category().message(errno));
  constexpr int kOn = 1;
  constexpr int kOff = 0;
  setsockopt(listener.descriptor, SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof(kOn));
  if (listener.ipv6) setsockopt(listener.descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &kOff, sizeof(kOff));
  if (bind(listener.descriptor, found->ai_addr, found->ai_addrlen) == 0 &&
      listen(listener.descriptor, SOMAXCONN) == 0)
    return listener;
  const std::string cause = std::generic_category().message(errno);
  close(listener.descriptor);
  return absl::UnavailableError(cause);
}

}  // namespace

absl::StatusOr<ListeningSocket> ListenOn(const Address& address) {
  if (address.host == "0.0.0.0" || address.host == "::") {
    absl::StatusOr<ListeningSocket> both = ListenOnHost("::", address.port, AF_INET6);
    return both.ok() ? both : ListenOnHost("0.0.0.0", address.port, AF_INET);
  }
  absl::StatusOr<ListeningSocket> ipv4 = ListenOnHost(address.host, address.port, AF_INET);
  return absl::IsNotFound(ipv4.status()) ? ListenOnHost(address.host, address.port, AF_INET6) : ipv4;
}

size_t AffordableConnections(size_t wanted) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<size_t>(files.rlim_cur / 5, 1, wanted);
}

}  // namespace basalt
