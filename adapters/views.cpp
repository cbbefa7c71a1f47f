#include <sraudit/adapters/views.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/adapters/view.hpp>

namespace sraudit {
namespace {

std::size_t whole_vectors(const Signature& signature) { return std::lcm(granule(signature), std::size_t{64}); }

class InPieces final : public View {
 public:
  InPieces(Kernel& kernel, std::size_t longest)
      : View(kernel, kernel.signature()),
        longest_(longest),
        piece_(longest - longest % (longest < 4 * whole_vectors(signature()) ? granule(signature())
                                                                             : whole_vectors(signature()))),
        arrays_(inputs_of(signature())) {
    std::ranges::copy(outputs_of(signature()), std::back_inserter(arrays_));
  }

  void run(const Call& call) override {
    if (call.tensor.is_set) return kernel_.run(call);
    const std::size_t piece = call.size <= longest_ ? longest_ : piece_;
    const Randomness& randomness = signature().randomness;
    for (std::size_t first = 0; first == 0 || first < call.size; first += piece) {
      Call part = call;
      part.size = std::min(piece, call.size - first);
      part.padding_limit = std::min(call.padding_limit, std::max(piece_, part.size));
      for (const Array& array : arrays_) {
        if (array.port.sharing != 0)
          array.in(part) = array.of(call).from(static_cast<std::ptrdiff_t>(first / array.port.sharing));
      }
      if (randomness.has_offset) {
        part.offset += first;
      } else if (first > 0) {
        part.seed = mix(mix(call.seed) + first) & low_mask(randomness.bits);
      }
      kernel_.run(part);
    }
  }

 private:
  std::size_t longest_;
  std::size_t piece_;
  std::vector<Array> arrays_;
};

class Unpacked final : public View {
 public:
  using View::View;

  void run(const Call& call) override {
    thread_local FencedArray packed;
    const Shape& shape = kernel_.signature().shape;
    Call inner = call;
    inner.results[0] = packed.reserve(call.y(), shape.result_count(call.size));
    std::memcpy(inner.y().data, call.y().data, shape.result_count(call.size));
    kernel_.run(inner);

    const int first = shape.packing == Packing::low_first ? 0 : 4;
    const auto* bytes = inner.y().as<std::uint8_t>();
    auto* y = call.y().as<std::uint8_t>();
    for (std::size_t i = 0, pairs = call.size / 2; i < pairs; ++i) {
      y[2 * i] = bytes[i] >> first & 0xf;
      y[2 * i + 1] = bytes[i] >> (4 - first) & 0xf;
    }
    if (call.size % 2 == 1) y[call.size - 1] = bytes[call.size / 2] >> first & 0xf;
    packed.pass_damage(call.y(), call.size);
  }
};

class Slot final : public View {
 public:
  Slot(Kernel& kernel, Signature seen, int lanes, int slot, std::uint64_t cleared, std::size_t longest)
      : View(kernel, std::move(seen)), lanes_(lanes), slot_(slot), cleared_(cleared), longest_(longest) {}

  void run(const Call& call) override {
    // A kernel that makes its own draws would repeat them in each part.
    if (call.size * lanes_ <= longest_ || call.tensor.is_set || !signature().randomness.has_words())
      return run_groups(call);
    for (std::size_t first = 0, part = longest_ / lanes_; first < call.size; first += part)
      run_groups(call.slice(first, std::min(part, call.size - first)));
  }

  Widening widening() const override { return {.whole = lanes_, .copies = 2, .is_slow = lanes_ > 1}; }

 private:
  void run_groups(const Call& call) {
    thread_local FencedArray inputs;
    thread_local FencedArray spare;
    thread_local FencedArray words;
    thread_local FencedArray results;
    Call inner = call;
    inner.size = call.size * lanes_;
    inner.offset = call.offset * lanes_;
    if (call.padding_limit == call.size) inner.padding_limit = inner.size;
    inner.operands[0] = inputs.reserve(call.x(), inner.size);
    inner.results[0] = results.reserve(call.y(), inner.size);
    with_width(call.x().width, [&]<class T>(T) { spread(call.x().as<T>(), inner.x().as<T>(), call.size); });
    with_width(call.y().width, [&]<class T>(T) { spread(call.y().as<T>(), inner.y().as<T>(), call.size); });
    if (cleared_ != 0) {
      inner.words = words.reserve(call.words, call.size);
      for (std::size_t i = 0; i < call.size; ++i) inner.words.set(i, call.words.get(i) & ~cleared_);
    }
    const std::size_t bytes = inner.size * call.x().width;
    const void* before = std::memcpy(spare.reserve(call.x(), inner.size).data, inner.x().data, bytes);
    kernel_.run(inner);

    with_width(call.y().width, [&]<class T>(T) {
      const T* all = inner.y().as<T>() + slot_;
      T* own = call.y().as<T>();
      for (std::size_t i = 0, size = call.size, lanes = lanes_; i < size; ++i) own[i] = all[i * lanes];
    });
    if (std::memcmp(before, inner.x().data, bytes) != 0) call.x().set(0, ~call.x().get(0));
    inputs.pass_damage(call.x(), call.size);
    results.pass_damage(call.y(), call.size);
  }

  /// Group i holds the elements from i - slot on, as far as there are any.
  template <class T, std::size_t lanes = 1>
  void spread(const T* own, T* groups, std::size_t size) const {
    if constexpr (lanes < most_lanes) {
      if (lanes < lanes_) return spread<T, 2 * lanes>(own, groups, size);
    }
    for (std::size_t i = 0, slot = slot_; i < size; ++i) {
      if (i >= lanes && i + lanes <= size) {
        std::memcpy(groups + i * lanes, own + i - slot, lanes * sizeof(T));
        continue;
      }
      for (std::size_t lane = 0; lane < lanes; ++lane)
        groups[i * lanes + lane] = own[(i + lane + lanes * size - slot) % size];
    }
  }

  std::size_t lanes_;
  std::size_t slot_;
  std::uint64_t cleared_;
  std::size_t longest_;
};

class DrawnWords final : public View {
 public:
  DrawnWords(Kernel& kernel, Signature seen, std::uint64_t cleared)
      : View(kernel, std::move(seen)), cleared_(cleared) {}

  void run(const Call& call) override {
    const Signature& packed = kernel_.signature();
    const std::size_t groups = packed.shape.word_count(call.size + packed.shape.lanes - 1);
    Call inner = call;
    inner.size = groups * packed.shape.lanes;
    inner.operands[0] = inputs_.reserve(call.x(), inner.size);
    inner.results[0] = results_.reserve(call.y(), inner.size);
    inner.words = words_.reserve({nullptr, packed.randomness.word_bytes()}, groups);
    std::memcpy(inner.x().data, call.x().data, call.size * call.x().width);
    for (std::size_t i = call.size; i < inner.size; ++i) inner.x().set(i, call.x().get(0));
    const std::uint64_t key = mix(mix(call.seed) + 1);
    for (std::size_t i = 0; i < groups; ++i)
      inner.words.set(i, mix(key + i) & low_mask(packed.randomness.bits) & ~cleared_);
    kernel_.run(inner);
    std::memcpy(call.y().data, inner.y().data, call.size * call.y().width);
  }

 private:
  std::uint64_t cleared_;
  FencedArray inputs_;
  FencedArray words_;
  FencedArray results_;
};

}  // namespace

std::unique_ptr<Kernel> redeclared(Kernel& kernel, Signature signature) {
  return std::make_unique<View>(kernel, std::move(signature));
}

std::unique_ptr<Kernel> in_pieces(Kernel& kernel, std::size_t longest) {
  return std::make_unique<InPieces>(kernel, longest);
}

std::unique_ptr<Kernel> unpacked(Kernel& kernel) {
  Signature seen = kernel.signature();
  seen.shape.packing = Packing::none;
  // How a kernel packs a row of odd length is its own affair.
  if (seen.shape.tensors.kind == Tensors::Kind::any && seen.shape.op != Op::block) seen.shape.tensors = {};
  return std::make_unique<Unpacked>(kernel, seen);
}

std::unique_ptr<Kernel> slot_of(Kernel& kernel, int lanes, int slot, std::uint64_t cleared, std::size_t longest) {
  Signature seen = kernel.signature();
  seen.shape.lanes = 1;
  // Its own elements are only a share of a tensor's.
  if (lanes > 1) seen.shape.tensors = {};
  return std::make_unique<Slot>(kernel, seen, lanes, slot, seen.randomness.has_words() ? cleared : 0, longest);
}

std::unique_ptr<Kernel> with_drawn_words(Kernel& kernel, std::uint64_t cleared) {
  Signature seen = kernel.signature();
  seen.shape.lanes = 1;
  seen.randomness = {Randomness::Kind::seed, 64};
  return std::make_unique<DrawnWords>(kernel, seen, cleared);
}

}  // namespace sraudit
