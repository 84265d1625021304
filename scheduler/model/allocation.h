#pragma once

#include <memory>
#include <utility>

namespace basalt {

// What a plugin has chosen for a task on its node, such as a volume, a device or a licence. It never changes.
class Allocation {
 public:
  virtual ~Allocation() = default;
  // True if it may be of something that a victim still has. While its task is pipelined it is then chosen
  // again whenever the node is checked, since other victims may have gone or been reprieved.
  virtual bool provisional() const { return false; }
};

// A task's allocations, from all plugins. It is cheap to copy, and nearly always empty.
class Allocations {
 public:
  bool empty() const { return first_ == nullptr; }
  void Add(std::shared_ptr<const Allocation> allocation) {
    if (allocation) first_ = std::make_shared<const Link>(Link{std::move(allocation), std::move(first_)});
  }

  bool provisional() const {
    const Link* link = first_.get();
    while (link != nullptr && !link->allocation->provisional()) link = link->next.get();
    return link != nullptr;
  }

  // Null if there is none of that type.
  template <typename Type>
  const Type* Find() const {
    for (const Link* link = first_.get(); link != nullptr; link = link->next.get()) {
      if (const auto* found = dynamic_cast<const Type*>(link->allocation.get())) return found;
    }
    return nullptr;
  }

 private:
  struct Link {
    std::shared_ptr<const Allocation> allocation;
    std::shared_ptr<const Link> next;
  };

  std::shared_ptr<const Link> first_;
};

}  // namespace basalt
