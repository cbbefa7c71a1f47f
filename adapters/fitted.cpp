#include <sraudit/adapters/fitted.hpp>

#include <cstring>
#include <numeric>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/adapters/view.hpp>

namespace sraudit {
namespace {

/// A flat call of a kernel that takes matrices is one row up to this length, and past it has rows as wide as a layer.
constexpr std::size_t longest_row = std::size_t{1} << 16;
constexpr std::size_t usual_row = 4096;

/// An audit has hundreds of lengths. All but a few odd ones go up to a power of 8 granules, or past the usual length of
/// a call to a power of 2.
std::size_t one_of_few_lengths(std::size_t size, std::size_t granule) {
  if (std::ranges::count(std::array<std::size_t, 6>{0, 1, 3, 17, 255, 1000}, size) > 0) return size;
  std::size_t padded = granule;
  while (padded < size) padded *= padded <= 4096 ? 8 : 2;
  return padded;
}

/// Room for the arrays of a call. That of an ordinary call is kept for the thread's next.
class Room {
 public:
  using Arrays = std::array<FencedArray, 9>;

  Room(Arrays& kept, std::size_t size) : arrays_(size <= std::size_t{1} << 18 ? kept : own_) {}
  FencedArray& operator[](std::size_t place) { return arrays_.at(place); }

 private:
  Arrays own_;
  Arrays& arrays_;
};

class Fitted final : public View {
 public:
  Fitted(Kernel& kernel, Habits habits)
      : View(kernel, kernel.signature()),
        habits_(habits),
        step_(std::lcm(habits.multiple_of, granule(signature()))),
        fixed_(fixed_length(signature())),
        inputs_(inputs_of(signature())),
        outputs_(outputs_of(signature())) {}

  void run(const Call& call) override {
    if (call.size == 0 && fixed_ != 0 && !call.tensor.is_set) return;
    Call inner = call;
    // A call that starts within one of the offset's groups takes in the start of that group.
    const std::size_t lead = call.offset % habits_.offset_unit;
    inner.offset /= habits_.offset_unit;
    if (!call.tensor.is_set) inner.size = length_for(lead + call.size, call.padding_limit);
    const bool is_padded = inner.size != call.size;
    if (!is_padded && !habits_.in_place) return kernel_.run(inner);

    thread_local Room::Arrays kept;
    Room room(kept, inner.size);
    std::size_t place = 0;
    for (const Array& input : inputs_) copy_in(input, call, inner, lead, room[place++]);
    for (const Array& output : outputs_) {
      if (is_padded) copy_in(output, call, inner, lead, room[place++]);
    }
    kernel_.run(inner);

    place = 0;
    for (const Array& input : inputs_) {
      if (!habits_.in_place) copy_out(input, call, inner, lead);
      room[place++].pass_damage(input.of(call), input.length(call));
    }
    if (!is_padded) return;
    for (const Array& output : outputs_)
      copy_out(output, call, inner, lead), room[place++].pass_damage(output.of(call), output.length(call));
  }

  Widening widening() const override {
    Widening widened = kernel_.widening();
    ++widened.copies;
    return widened;
  }

 private:
  std::size_t length_for(std::size_t size, std::size_t limit) const {
    if (fixed_ != 0) return fixed_;
    if (kernel_.compiles_each_shape()) size = std::min(one_of_few_lengths(size, step_), std::max(limit, size));
    const Shape& shape = signature().shape;
    const bool has_many_rows = shape.tensors.has_rows() && shape.op != Op::block && size > longest_row - step_;
    if (has_many_rows) return rounded_up(size, rounded_up(usual_row, habits_.multiple_of));
    // A quantiser may be given a partial block.
    const bool is_plain = habits_.offset_unit == 1 && size % habits_.multiple_of == 0;
    return is_plain ? size : rounded_up(size, step_);
  }

  static std::size_t first_entry(const Array& array, std::size_t lead) {
    return array.port.sharing == 0 ? 0 : lead / array.port.sharing;
  }

  static void copy_in(const Array& array, const Call& call, Call& inner, std::size_t lead, FencedArray& room) {
    const Column own = array.of(call);
    const std::size_t count = array.length(call);
    const Column copy = array.in(inner) = room.reserve(own, array.length(inner));
    if (count == 0) return;
    with_width(own.width, [&]<class T>(T) {
      T* next = std::fill_n(copy.as<T>(), first_entry(array, lead), own.as<T>()[0]);
      next = std::copy_n(own.as<T>(), count, next);
      std::fill(next, copy.as<T>() + array.length(inner), own.as<T>()[count - 1]);
    });
  }

  /// An input that is as it was is not written to, as its pages may be shared.
  static void copy_out(const Array& array, const Call& call, const Call& inner, std::size_t lead) {
    const Column own = array.of(call);
    const std::byte* copy = array.of(inner).data + first_entry(array, lead) * own.width;
    const std::size_t bytes = array.length(call) * own.width;
    if (array.role == Array::Role::result || std::memcmp(own.data, copy, bytes) != 0)
      std::memcpy(own.data, copy, bytes);
  }

  Habits habits_;
  std::size_t step_;
  std::size_t fixed_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
};

class InRows final : public View {
 public:
  InRows(Kernel& kernel, std::size_t multiple_of)
      : View(kernel, kernel.signature()), row_(rounded_up(usual_row, multiple_of)) {}

  void run(const Call& call) override {
    if (call.tensor.is_set) return kernel_.run(call);
    const Tensors& tensors = signature().shape.tensors;
    const std::size_t columns = call.size > longest_row && call.size % row_ == 0 ? row_ : call.size;
    Call shaped = call;
    shaped.tensor = Tensor::of(tensors.kind == Tensors::Kind::fixed
                                   ? tensors.extents
                                   : Tensor::Index{columns == 0 ? 1 : call.size / columns, columns});
    kernel_.run(shaped);
  }

 private:
  std::size_t row_;
};

class ScalarOperands final : public View {
 public:
  ScalarOperands(Kernel& kernel, std::uint8_t operands)
      : View(kernel, kernel.signature()), operands_(operands), inputs_(inputs_of(signature())) {}

  /// The commonest value is run in the call as it is, and so is the other if there are two. So the tests of draws see
  /// every element in its own place, under the call's own seed.
  void run(const Call& call) override {
    Call marked = call;
    marked.scalar_operands = operands_;
    std::vector<Spans> groups = groups_of(call);
    if (groups.size() <= 1) return kernel_.run(marked);
    std::ranges::stable_sort(groups, std::greater(), count_of);
    for (std::size_t group = 0; group < groups.size(); ++group) {
      const bool stays = group == 0 || groups.size() == 2 || call.tensor.is_set;
      if (!stays) marked.seed = mix(mix(call.seed) + group) & low_mask(signature().randomness.bits);
      run_group(marked, groups[group], stays);
    }
  }

 private:
  /// Each is a first element and a count.
  using Spans = std::vector<std::pair<std::size_t, std::size_t>>;

  static std::size_t count_of(const Spans& spans) {
    return std::transform_reduce(spans.begin(), spans.end(), std::size_t{0}, std::plus(),
                                 [](const auto& span) { return span.second; });
  }

  std::vector<Spans> groups_of(const Call& call) const {
    std::map<std::array<Code, 3>, Spans> groups;
    for (std::size_t first = 0, end = 0; first < call.size; first = end) {
      std::array<Code, 3> scalars{};
      end = call.size;
      for (std::size_t k = 0; k < scalars.size(); ++k) {
        if ((operands_ >> k & 1) == 0) continue;
        with_width(call.operands[k].width, [&]<class T>(T) {
          const T* codes = call.operands[k].as<T>();
          scalars[k] = codes[first];
          end = std::find_if(codes + first, codes + end, [&](T code) { return code != codes[first]; }) - codes;
        });
      }
      groups[scalars].emplace_back(first, end - first);
    }
    std::vector<Spans> listed;
    listed.reserve(groups.size());
    for (auto& [scalars, spans] : groups) listed.push_back(std::move(spans));
    return listed;
  }

  /// The group's elements stay in their places, with its first in all others, or else are moved together.
  void run_group(const Call& call, const Spans& spans, bool stays) {
    Call inner = call;
    if (!stays) inner.size = count_of(spans);
    const auto each_span = [&](auto visit) {
      for (std::size_t next = 0; const auto& [first, count] : spans)
        visit(first, stays ? first : next, count), next += count;
    };
    thread_local Room::Arrays kept;
    Room room(kept, inner.size);
    const auto gather = [&](Column own, std::size_t place) {
      const Column copy = room[place].reserve(own, inner.size);
      with_width(own.width, [&]<class T>(T) {
        if (stays) std::fill_n(copy.as<T>(), inner.size, own.as<T>()[spans.front().first]);
        each_span([&](std::size_t from, std::size_t to, std::size_t count) {
          std::copy_n(own.as<T>() + from, count, copy.as<T>() + to);
        });
      });
      return copy;
    };
    for (std::size_t place = 0; const Array& input : inputs_) input.in(inner) = gather(input.of(call), ++place);
    inner.results[0] = gather(call.y(), 0);
    kernel_.run(inner);
    with_width(call.y().width, [&]<class T>(T) {
      each_span([&](std::size_t to, std::size_t from, std::size_t count) {
        std::copy_n(inner.y().as<T>() + from, count, call.y().as<T>() + to);
      });
    });
    room[0].pass_damage(call.y(), call.size);
  }

  std::uint8_t operands_;
  std::vector<Array> inputs_;
};

}  // namespace

std::unique_ptr<Kernel> fitted(Kernel& kernel, Habits habits) { return std::make_unique<Fitted>(kernel, habits); }

std::unique_ptr<Kernel> in_rows(Kernel& kernel, std::size_t multiple_of) {
  return std::make_unique<InRows>(kernel, multiple_of);
}

std::unique_ptr<Kernel> with_scalar_operands(Kernel& kernel, std::uint8_t operands) {
  return std::make_unique<ScalarOperands>(kernel, operands);
}

}  // namespace sraudit
