// Reusable, uninitialised working memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace onepath {

class Scratch {
 public:
  /// Room for `count` values, aligned for any vector. Earlier contents are lost.
  template <class T>
  std::span<T> take(std::int64_t count) {
    const std::size_t bytes = count * sizeof(T);
    if (bytes + alignment > capacity_) {
      capacity_ = bytes + alignment;
      memory_.reset(new std::byte[capacity_]);
    }
    void* start = memory_.get();
    std::size_t room = capacity_;
    return {static_cast<T*>(std::align(alignment, bytes, start, room)),
            static_cast<std::size_t>(count)};
  }

 private:
  static constexpr std::size_t alignment = 64;
  std::unique_ptr<std::byte[]> memory_;
  std::size_t capacity_ = 0;
};

}  // namespace onepath
