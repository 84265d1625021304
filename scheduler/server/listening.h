#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "scheduler/server/address.h"

// What the HTTP and gRPC servers have in common.
namespace basalt {

struct ListeningSocket {
  int descriptor = -1;  // Non-blocking. The caller closes it.
  bool ipv6 = false;
};

// "Every interface" covers IPv6 too, where the machine has it: a pod may have no other address. A name
// stands for its IPv4 address, if it has one.
absl::StatusOr<ListeningSocket> ListenOn(const Address& address);

// `wanted`, or fewer: callers must not take the descriptors that the connections to the API server need.
size_t AffordableConnections(size_t wanted);

// A server's open connections, by the address that they come from and then by age.
template <typename Connection>
class ConnectionTable {
 public:
  using Place = typename std::list<Connection>::iterator;

  size_t size() const { return size_; }

  Place Add(const std::string& address, Connection connection) {
    ++size_;
    std::list<Connection>& own = by_address_[address];
    return own.insert(own.end(), connection);
  }

  void Remove(const std::string& address, Place place) {
    --size_;
    const auto own = by_address_.find(address);
    own->second.erase(place);
    if (own->second.empty()) by_address_.erase(own);
  }

  template <typename Predicate>
  void RemoveIf(Predicate predicate) {
    for (auto& [address, own] : by_address_) size_ -= own.remove_if(predicate);
    std::erase_if(by_address_, [](const auto& entry) { return entry.second.empty(); });
  }

  // The connection to close when there are too many: the oldest of the address that has the most. That way a
  // client that hoards connections shuts nobody out.
  Connection OldestOfTheBusiestAddress() const {
    const auto count = [](const auto& entry) { return entry.second.size(); };
    return std::ranges::max_element(by_address_, {}, count)->second.front();
  }

 private:
  std::map<std::string, std::list<Connection>> by_address_;
  size_t size_ = 0;
};

}  // namespace basalt
