#include <sraudit/properties/tensor/results.hpp>

#include <fmt/format.h>
#include <numeric>
#include <sraudit/properties/calls/batch.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

/// The elements of a small tensor, by how many places after the first one they lie in memory.
std::map<std::size_t, std::size_t> elements_in_memory(const Tensor& tensor) {
  const Tensor::Index strides = tensor.memory().strides;
  std::map<std::size_t, std::size_t> elements;
  for (std::size_t place = 0; place < std::min<std::size_t>(tensor.size(), 1 << 16); ++place) {
    const Tensor::Index index = tensor.index_of(place);
    elements.emplace(std::inner_product(index.begin(), index.end(), strides.begin(), std::size_t{0}), place);
  }
  return elements;
}

}  // namespace

TensorResults::TensorResults(Prober& prober) : prober_(prober) {
  constexpr std::size_t prime = 4093;
  const CaseSet& cases = prober.cases;
  const Probe plainest = cases.home ? cases.near(*cases.home, 0.5) : cases.probe(cases.scope.front(), 0);
  // Each value of a scalar operand costs a whole tensor.
  const Operands plain = cases.operands(plainest.x);
  std::vector<Probe> pool = cases.landmarks(prime, prober.random);
  for (std::size_t i = 0; i < prime && cases.home; ++i)
    pool.push_back(cases.probe(*cases.home, prober.random.below(cases.groups[*cases.home].size)));
  std::erase_if(pool, [&](const Probe& probe) {
    const Operands own = cases.operands(probe.x);
    for (std::size_t k = 0; k < own.size(); ++k) {
      if ((prober.options.scalar_operands >> k & 1) != 0 && own[k] != plain[k]) return true;
    }
    return false;
  });
  pool.push_back(plainest);
  const bool has_words = prober.signature.randomness.has_words();
  for (std::size_t i = 0; i < prime; ++i) {
    probes_.push_back(pool[prober.random.below(pool.size())]), numbers_.push_back(probes_.back().x);
    if (has_words) words_.push_back(prober.random.next() & low_mask(prober.signature.randomness.bits));
  }
  due_ = prober.evaluate(numbers_, words_);
  if (has_words) return;
  // What is wrong in a flat call too belongs to other checks.
  for (std::size_t i = 0; i < prime; ++i) {
    if (!is_right(i, due_[i])) probes_[i] = plainest, numbers_[i] = plainest.x;
  }
}

std::size_t TensorResults::probe_at(const Tensor& tensor, std::size_t place) const {
  return (tensor.storage == Tensor::Storage::broadcast ? place % (tensor.size() / tensor.sizes[0]) : place) %
         probes_.size();
}

bool TensorResults::is_right(std::size_t which, Code y) const {
  const Probe& probe = probes_[which];
  return words_.empty() ? prober_.cases.judge(probe, y) != Outcome::stray
                        : are_alike(prober_.cases, probe, due_[which], y);
}

Call TensorResults::run(const Tensor& tensor) {
  Call call = prober_.runner.prepare(tensor.size());
  call.tensor = tensor;
  if (words_.empty()) prober_.randomize(call);
  const std::size_t slab = tensor.storage == Tensor::Storage::broadcast ? call.size / tensor.sizes[0] : call.size;
  const std::size_t period = std::min(slab, probes_.size());
  prober_.cases.load(call, std::span(numbers_).first(period));
  if (!words_.empty()) call.words.write(std::span(words_).first(period));
  for (const Column column : {call.operands[0], call.operands[1], call.operands[2], call.words})
    prober_.repeat(column, slab, period), prober_.repeat(column, call.size, slab);
  run_between_poison(prober_, call);
  return call;
}

std::optional<TensorResults::WrongElement> TensorResults::first_wrong(const Tensor& tensor) {
  const Call call = run(tensor);
  const bool is_broadcast = tensor.storage == Tensor::Storage::broadcast;
  return with_width(call.y().width, [&]<class T>(T) -> std::optional<WrongElement> {
    const T* results = call.y().as<T>();
    for (std::size_t place = 0, which = 0; place < call.size;
         ++place, which = which + 1 == probes_.size() ? 0 : which + 1) {
      if (is_broadcast) which = probe_at(tensor, place);
      const Code y = results[place];
      // Without a branch on which of the two it is, which chance would defeat.
      const bool is_plain =
          words_.empty() ? std::min(y ^ probes_[which].down, y ^ probes_[which].up) == 0 : y == due_[which];
      if (is_plain || is_right(which, y)) continue;
      return WrongElement{{probes_[which], {words_.empty() ? 0 : words_[which], call.seed, place, call.size}, y},
                          which};
    }
    return std::nullopt;
  });
}

bool TensorResults::is_due_to_the_tensor(const Tensor& tensor, const WrongElement& wrong) {
  if (!words_.empty()) return true;
  const Probe& probe = wrong.seen.probe;
  const auto is_stray = [&](Code y) { return !is_right(wrong.which, y); };
  if (std::ranges::none_of(prober_.evaluate(std::vector<Code>(4096, probe.x)), is_stray)) {
    const std::uint64_t repeats = std::clamp<std::uint64_t>((1 << 24) / tensor.size(), 4, 32);
    std::uint64_t again = 0;
    for (std::uint64_t i = 0; i < repeats && 4 * again < repeats; ++i)
      again += is_stray(run(tensor).y().get(wrong.seen.source.lane)) ? 1 : 0;
    if (4 * again >= repeats) return true;
  }
  return false;
}

Finding TensorResults::finding_of(const Tensor& tensor, const WrongElement& wrong) {
  const CaseSet& cases = prober_.cases;
  const auto& [probe, source, y] = wrong.seen;
  const bool by_strides = tensor.storage != Tensor::Storage::contiguous && !first_wrong(Tensor::of(tensor.extents()));
  const auto taken = by_strides ? elements_in_memory(tensor) : std::map<std::size_t, std::size_t>{};
  const auto has_results_of_memory = [&](const Call& call) {
    return std::ranges::all_of(taken, [&](const auto& one) {
      return one.first >= std::min<std::size_t>(call.size, 256) ||
             is_right(probe_at(tensor, one.second), call.y().get(one.first));
    });
  };
  const bool walks_memory = taken.contains(source.lane) && has_results_of_memory(run(tensor));
  Finding finding{
      .cause = by_strides ? Cause("ignores-strides") : Cause("depends-on-shape"),
      .message = walks_memory ? "the kernel ignores strides: it takes a tensor's elements in the order of their memory"
                 : by_strides ? "results are wrong where a tensor is not contiguous"
                              : "the result of an element depends on the shape of its tensor",
      .witness = witness_of(cases, probe, source),
      .expected = fmt::format("{} should give {}, as in a flat call", name_input(cases, probe),
                              words_.empty() ? name_results(cases, probe) : name_result(cases, due_[wrong.which])),
      .observed =
          fmt::format("at {} of {} it gives {}{}", tensor.name_index(source.lane), tensor.name(), name_result(cases, y),
                      walks_memory ? ", the result of element " + tensor.name_index(taken.at(source.lane)) : ""),
      .fix = by_strides ? "follow the strides, or make the inputs contiguous first, or raise an error unless they are"
                        : "check the bounds and the index arithmetic of the loops over rows and tiles"};
  place_in(finding, tensor, source.lane);
  return finding;
}

std::optional<Finding> TensorResults::test(const Tensor& tensor) {
  // A rare stray result may come first, and hide one that is due to the tensor.
  for (int turn = 0; turn < 3; ++turn) {
    const std::optional<WrongElement> wrong = first_wrong(tensor);
    if (!wrong) break;
    if (is_due_to_the_tensor(tensor, *wrong)) return finding_of(tensor, *wrong);
    prober_.cases.note(wrong->seen.probe, wrong->seen.source, wrong->seen.y);
    if (tensor.size() > 1 << 20) break;
  }
  return std::nullopt;
}

}  // namespace sraudit
