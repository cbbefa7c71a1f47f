#pragma once

#include <algorithm>
#include <sraudit/adapters/kernel.hpp>

/// What views are made of.
namespace sraudit {

/// An array between canaries.
class FencedArray {
 public:
  /// It lies as far past a cache line as `like` does, and is followed by room for elements of the widest type.
  Column reserve(Column like, std::size_t size) {
    bytes_ = size * like.width;
    if (const std::size_t needed = 8 * size + 4 * fence; needed > capacity_) {
      store_ = std::make_unique_for_overwrite<Bytes>(needed);
      capacity_ = needed;
    }
    const auto address = [](const std::byte* data) { return reinterpret_cast<std::uintptr_t>(data); };
    data_ = store_.get() + fence + (address(like.data) - address(store_.get())) % 64;
    std::fill_n(data_ - fence, fence, canary);
    std::fill_n(data_ + bytes_, fence, canary);
    return {data_, like.width};
  }

  /// Damages the same side of another array, of `size` elements, as was damaged of this one.
  void pass_damage(Column other, std::size_t size) const {
    if (std::count(data_ - fence, data_, canary) != fence) other.data[-1] = {};
    if (std::count(data_ + bytes_, data_ + bytes_ + fence, canary) != fence) other.data[size * other.width] = {};
  }

 private:
  /// Unlike a vector, it leaves the spare room untouched, so that it takes no memory.
  using Bytes = std::byte[];  // NOLINT(modernize-avoid-c-arrays)

  static constexpr std::ptrdiff_t fence = 256;
  static constexpr std::byte canary{0xc7};

  std::unique_ptr<Bytes> store_;
  std::size_t capacity_ = 0;
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

/// A kernel as it is, for a view to change some of.
class View : public Kernel {
 public:
  View(Kernel& kernel, Signature seen) : Kernel(kernel.name(), std::move(seen)), kernel_(kernel) {}

  void run(const Call& call) override { kernel_.run(call); }
  bool is_interpreted() const override { return kernel_.is_interpreted(); }
  bool speaks_text() const override { return kernel_.speaks_text(); }
  bool compiles_each_shape() const override { return kernel_.compiles_each_shape(); }
  bool takes_strides() const override { return kernel_.takes_strides(); }
  Widening widening() const override { return kernel_.widening(); }
  std::unique_ptr<DrawWatcher> watch_draws() override { return kernel_.watch_draws(); }
  std::string traceback_of_write() const override { return kernel_.traceback_of_write(); }
  std::map<std::string, std::string> provenance() const override { return kernel_.provenance(); }

 protected:
  Kernel& kernel_;
};

}  // namespace sraudit
