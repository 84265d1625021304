#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <functional>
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
    if (counted()) entry_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol() {
    if (counted()) Release();
  }

  bool empty() const { return entry_ == nullptr; }
  absl::string_view view() const { return empty() ? absl::string_view() : entry_->text; }
  std::string str() const { return std::string(view()); }
  const char* c_str() const { return empty() ? nullptr : entry_->text.c_str(); }  // Null if it is empty.

  // Keeps the text for the life of the process, which makes copies of it cheaper.
  void Pin() const {
    if (counted()) entry_->references.fetch_or(kPinned | (kPinned >> 1U), std::memory_order_relaxed);
  }
  // An order that is quick to compute, and differs between processes.
  bool AddressBefore(const Symbol& other) const { return std::less()(entry_, other.entry_); }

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

  // `Pin` sets the next bit too, so that releases which race with it cannot clear this one.
  static constexpr uint32_t kPinned = 1U << 31U;

  // Neither empty nor pinned.
  bool counted() const {
    return entry_ != nullptr && entry_->references.load(std::memory_order_relaxed) < kPinned;
  }
  void Release();

  Entry* entry_ = nullptr;
};

}  // namespace basalt
