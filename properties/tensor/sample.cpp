#include <sraudit/properties/tensor/sample.hpp>

#include <sraudit/properties/calls/guard.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

/// Steps to the next row of a box. Returns false after the last.
bool next_row(const Box& box, Tensor::Index& index) {
  for (std::size_t axis = index.size() - 1; axis-- > 0;) {
    if (++index[axis] < box.end[axis]) return true;
    index[axis] = box.first[axis];
  }
  return false;
}

std::size_t place_of(const Tensor& tensor, const Tensor::Index& index) {
  std::size_t place = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) place = place * tensor.sizes[axis] + index[axis];
  return place;
}

/// Calls visit(i) for each i below `count` at which element `first` + i went up.
void for_each_up(const Outcomes& outcomes, std::size_t first, std::size_t count, auto visit) {
  for (std::size_t done = 0; done < count; done += 64) {
    const int width = static_cast<int>(std::min<std::size_t>(count - done, 64));
    for (std::uint64_t bits = outcomes.window(first + done) & low_mask(width); bits != 0; bits &= bits - 1)
      visit(done + std::countr_zero(bits));
  }
}

}  // namespace

Box Box::slab(const Tensor& tensor, std::size_t axis, std::size_t index) {
  Box box = all_of(tensor);
  box.first[axis] = index, box.end[axis] = index + 1;
  return box;
}

std::size_t Box::size() const {
  std::size_t count = 1;
  for (std::size_t axis = 0; axis < first.size(); ++axis) count *= end[axis] - first[axis];
  return count;
}

std::size_t Box::start(const Tensor& tensor) const { return place_of(tensor, first); }

TensorSample::TensorSample(Prober& prober, const Tensor& of, const Probe& input, std::size_t count,
                           std::span<const std::uint64_t> seeds)
    : tensor(of) {
  while (calls.size() < count) {
    Call call = prober.runner.prepare(tensor.size());
    call.tensor = tensor;
    prober.fill(call, input.x);
    prober.randomize(call);
    if (!seeds.empty()) call.seed = seeds[calls.size()];
    run_between_poison(prober, call);
    Outcomes& outcomes = calls.emplace_back(call.size);
    outcomes.mark(call.y(), 0, call.size, input.up);
    if (stray || outcomes.ups() + simd::count(call.y(), call.size, input.down) == call.size) continue;
    for (std::size_t place = 0; place < call.size && !stray; ++place) {
      if (const Code y = call.y().get(place); prober.cases.judge(input, y) == Outcome::stray)
        stray = {input, Source::of(call, place), y};
    }
  }
}

Outcomes TensorSample::gather(const Box& box, std::size_t most) const {
  Outcomes gathered(std::min(most, box.size() * calls.size()));
  const std::size_t width = box.end.back() - box.first.back();
  std::size_t next = 0;
  Tensor::Index index = box.first;
  for (auto call = calls.begin(); next < gathered.size(); call += next_row(box, index) ? 0 : 1) {
    const std::size_t count = std::min(width, gathered.size() - next);
    for_each_up(*call, place_of(tensor, index), count, [&](std::size_t i) { gathered.set(next + i); });
    next += count;
  }
  return gathered;
}

std::vector<std::vector<std::uint64_t>> TensorSample::ups_by_slab() const {
  std::vector<std::vector<std::uint64_t>> ups;
  for (const std::size_t extent : tensor.extents()) ups.emplace_back(extent);
  const Box all = Box::all_of(tensor);
  for (const Outcomes& call : calls) {
    Tensor::Index index = all.first;
    do {
      std::uint64_t in_row = 0;
      for_each_up(call, place_of(tensor, index), tensor.columns(),
                  [&, by_column = ups.back().data()](std::size_t i) { ++by_column[i], ++in_row; });
      for (std::size_t axis = 0; axis + 1 < index.size(); ++axis) ups[axis][index[axis]] += in_row;
    } while (next_row(all, index));
  }
  return ups;
}

}  // namespace sraudit
