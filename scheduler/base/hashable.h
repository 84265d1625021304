#pragma once

#include <optional>
#include <utility>

namespace basalt::internal {

template <typename H, typename T>
H HashMember(H state, const T& value) {
  return H::combine(std::move(state), value);
}

// Debian's Abseil is built without the standard library's optional.
template <typename H, typename T>
H HashMember(H state, const std::optional<T>& value) {
  return value ? H::combine(std::move(state), *value, true) : H::combine(std::move(state), false);
}

template <typename H, typename... Members>
H HashMembers(H state, const Members&... members) {
  ((state = HashMember(std::move(state), members)), ...);
  return state;
}

}  // namespace basalt::internal

// Makes a plain struct usable as a hash key: equal by all members, hashed by those listed.
#define BASALT_HASHABLE(Type, ...)                                         \
  bool operator==(const Type&) const = default;                            \
  template <typename H>                                                    \
  H Hash(H state) const {                                                  \
    return ::basalt::internal::HashMembers(std::move(state), __VA_ARGS__); \
  }                                                                        \
  template <typename H>                                                    \
  friend H AbslHashValue(H state, const Type& value) {                     \
    return value.Hash(std::move(state));                                   \
  }
