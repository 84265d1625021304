#include "scheduler/model/shape.h"

#include <mutex>

#include "absl/container/node_hash_map.h"

namespace basalt {
namespace {

struct ShapeTable {
  struct Entry {
    std::weak_ptr<const Shape> shared;
    // More than one only while a dying handle waits for the lock and the shape is interned again.
    int handles = 0;
  };

  std::mutex mutex;
  absl::node_hash_map<Shape, Entry> entries;
};

ShapeTable& Table() {
  static auto* const table = new ShapeTable;
  return *table;
}

void Release(const Shape* shape) {
  const std::lock_guard lock(Table().mutex);
  const auto found = Table().entries.find(*shape);
  if (--found->second.handles == 0) Table().entries.erase(found);
}

}  // namespace

std::shared_ptr<const Shape> Shape::Intern(Shape shape) {
  const std::lock_guard lock(Table().mutex);
  auto& [stored, entry] = *Table().entries.try_emplace(std::move(shape)).first;
  std::shared_ptr<const Shape> shared = entry.shared.lock();
  if (!shared) {
    shared = std::shared_ptr<const Shape>(&stored, Release);
    entry.shared = shared;
    ++entry.handles;
  }
  return shared;
}

}  // namespace basalt
