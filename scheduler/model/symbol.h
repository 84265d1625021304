#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <ostream>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace basalt {

// An interned string: one word wide, compared for equality by address and ordered by its text.
//
// Symbols may be made, copied and destroyed on any thread. The text is freed with its last symbol, so
// churn does not grow the table. A default symbol is the empty string. Making one takes a lock and a
// hash look-up: keep constants in statics.
class Symbol {
 public:
  Symbol() = default;
  explicit Symbol(absl::string_view text);
  Symbol(const Symbol& other) : entry_(other.entry_) {
    if (entry_ != nullptr) entry_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol() {
    if (entry_ != nullptr) Release();
  }

  bool empty() const { return entry_ == nullptr; }
  absl::string_view view() const { return empty() ? absl::string_view() : entry_->text; }
  std::string str() const { return std::string(view()); }

  // How many different texts are alive in the process.
  static size_t LiveCount();

  bool operator==(const Symbol& other) const = default;
  std::strong_ordering operator<=>(const Symbol& other) const {
    return entry_ == other.entry_ ? std::strong_ordering::equal : view().compare(other.view()) <=> 0;
  }
  template <typename H>
  friend H AbslHashValue(H state, const Symbol& symbol) {
    return H::combine(std::move(state), symbol.entry_);
  }
  friend std::ostream& operator<<(std::ostream& out, const Symbol& symbol) { return out << symbol.view(); }

 private:
  struct Entry {
    std::atomic<uint32_t> references;
    std::string text;
  };
  struct Table;

  void Release();

  Entry* entry_ = nullptr;
};

}  // namespace basalt
