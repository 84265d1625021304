#include "scheduler/base/symbol.h"

#include <mutex>

#include "absl/container/flat_hash_map.h"

namespace basalt {

struct Symbol::Table {
  // Never destroyed, because static symbols may outlive any other static.
  static Table& Get() {
    static auto* const table = new Table;
    return *table;
  }

  std::mutex mutex;
  absl::flat_hash_map<absl::string_view, Entry*> entries;
};

Symbol::Symbol(absl::string_view text) {
  if (text.empty()) return;
  Table& table = Table::Get();
  const std::lock_guard lock(table.mutex);
  if (const auto found = table.entries.find(text); found != table.entries.end()) {
    entry_ = found->second;
    if (counted()) entry_->references.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  entry_ = new Entry{1, std::string(text)};
  table.entries.emplace(entry_->text, entry_);
}

void Symbol::Release() {
  uint32_t references = entry_->references.load(std::memory_order_relaxed);
  while (references > 1) {
    if (entry_->references.compare_exchange_weak(references, references - 1, std::memory_order_acq_rel))
      return;
  }
  // The last reference goes under the lock, so a look-up cannot revive an entry that is being freed.
  Table& table = Table::Get();
  const std::lock_guard lock(table.mutex);
  if (entry_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    table.entries.erase(entry_->text);
    delete entry_;
  }
}

size_t Symbol::LiveCount() {
  Table& table = Table::Get();
  const std::lock_guard lock(table.mutex);
  return table.entries.size();
}

}  // namespace basalt
