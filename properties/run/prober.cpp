#include <sraudit/properties/run/prober.hpp>

#include <sched.h>
#include <cstring>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/device/device.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

int thread_count(const Options& options, const Kernel& kernel) {
  if (options.threads > 0) return options.threads;
  if (DeviceKernel::of(kernel) != nullptr || !kernel.signature().randomness.has_words()) return 1;
  // Under a batch system or taskset, these are fewer than the machine has.
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return std::clamp(CPU_COUNT(&allowed), 1, Workspace::most_threads);
}

}  // namespace

Prober::Prober(Kernel& tested, Workspace& memory, CaseSet& asked, Scorecard& scores)
    : kernel(tested),
      workspace(memory),
      cases(asked),
      card(scores),
      fixed(fixed_length(signature)),
      // The sixteenth more lets a space of just the nominal size be enumerated after the first checks.
      budget(options.budget.value_or(default_budget(options.effort, kernel) / 16 * 17)),
      threads(thread_count(options, kernel)),
      runner(kernel, workspace, 0),
      random(options.seed),
      seeds_(random, signature.randomness.bits),
      longest_allowed_(options.longest ? fitting(*options.longest) : ~std::size_t{0}) {
  const Contract& contract = options.contract;
  const Widening widening = kernel.widening();
  const bool has_cycle = contract.period && !signature.randomness.has_seed();
  rely_on({.stride = contract.dependent_within + 1,
           .period = static_cast<std::uint64_t>(Wide{contract.period.value_or(0)} * widening.own / widening.whole),
           .calls = has_cycle ? Independence::Calls::cycle : Independence::Calls::independent});
  workspace.progress().threads = threads;
  workspace.progress().planned = scaled(standard_budget / 3);
}

void Prober::fill(const Call& call, std::size_t first, std::size_t count, Code number) const {
  const Operands operands = cases.operands(number);
  for (std::size_t i = 0; i < arity(signature.shape.op); ++i)
    simd::fill(call.operands[i].from(static_cast<std::ptrdiff_t>(first)), count, operands[i]);
}

void Prober::fill(const Call& call, Code number) const {
  const std::size_t period = call.size > Workspace::longest_call ? tile_length : call.size;
  fill(call, 0, period, number);
  for (std::size_t i = 0; i < arity(signature.shape.op); ++i) repeat(call.operands[i], call.size, period);
}

void Prober::repeat(Column column, std::size_t count, std::size_t period) const {
  const auto maps = [&](LongArray& array) { return array.repeat(column, count, period); };
  if (column.width == 0 || (count > Workspace::longest_call && std::ranges::any_of(workspace.long_arrays(), maps)))
    return;
  for (std::size_t first = period; first < count; first += period)
    std::memcpy(column.data + first * column.width, column.data, std::min(period, count - first) * column.width);
}

void Prober::randomize(Call& call) {
  if (signature.randomness.has_seed()) call.seed = fresh_seed();
  if (!signature.randomness.has_words()) return;
  with_width(call.words.width, [&, source = Random(random.next())]<class T>(T) mutable {
    const std::uint64_t mask = low_mask(signature.randomness.bits);
    for (T& word : std::span(call.words.as<T>(), call.size)) word = static_cast<T>(source.next() & mask);
  });
}

void Prober::run(const Call& call, Runner& on) const {
  if (call.size > remaining()) throw OutOfBudget{};
  on.run(call);
}

std::vector<Code> Prober::evaluate(std::span<const Code> numbers, std::span<const std::uint64_t> words) {
  std::vector<Code> y(numbers.size());
  const std::size_t length = std::clamp<std::size_t>(fixed - fixed % Runner::vector_length, call_length, 1 << 21);
  for (std::size_t first = 0; first < y.size(); first += length) {
    const std::size_t size = std::min(length, y.size() - first);
    Call call = runner.prepare(Runner::padded(size));
    cases.load(call, numbers.subspan(first, size));
    fill(call, size, call.size - size, numbers[first + size - 1]);
    if (words.empty()) {
      randomize(call);
    } else {
      call.words.write(words.subspan(first, size));
      simd::fill(call.words.from(static_cast<std::ptrdiff_t>(size)), call.size - size, words[first + size - 1]);
    }
    simd::fill(call.y(), call.size, poison);
    run(call);
    call.y().read({y.data() + first, size});
  }
  return y;
}

std::vector<Outcome> Prober::observe(std::span<const Probe> probes, std::span<const std::uint64_t> words) {
  std::vector<Code> x(probes.size());
  std::ranges::transform(probes, x.begin(), &Probe::x);
  const std::vector<Code> y = evaluate(x, words);
  std::vector<Outcome> outcomes(probes.size());
  for (std::size_t i = 0; i < probes.size(); ++i) outcomes[i] = cases.see(probes[i], {words[i]}, y[i]);
  return outcomes;
}

std::size_t Prober::fitting(std::uint64_t elements) const {
  const Widening widening = kernel.widening();
  return std::max<std::uint64_t>((elements - std::min(elements, widening.spare)) / widening.whole, 1) * widening.own;
}

void Prober::rely_on(const Independence& found) {
  independence_ = found;
  const auto draws = population();
  for (Tolerance* tolerance : {&cases.reference.tolerance, &cases.reference.mean_tolerance})
    tolerance->allow_for_luck(can_bound() ? draws : std::nullopt, options.alpha);
}

std::optional<std::uint64_t> Prober::population() const {
  using enum Independence::Calls;
  const Independence& found = independence_;
  if (found.calls == independent) return std::nullopt;
  if (found.calls == keyed || found.is_one_in_call) return 0;
  // Runs are laid at random places in a call, and so favour its middle.
  return (found.calls == cycle ? found.period : std::min<std::uint64_t>(found.span(), sampling_length() / 2)) /
         found.stride;
}

std::size_t Prober::sampling_length() const {
  const std::size_t least = kernel.is_interpreted() ? 4096 : 2 * Runner::vector_length;
  const bool is_sharing = independence_.calls == Independence::Calls::sharing;
  const std::size_t most = is_sharing ? std::min<std::uint64_t>(scaled(1 << 19, call_length), 1 << 20)
                                      : std::clamp<std::size_t>(fixed, call_length, 1 << 21);
  const std::size_t length = allowed(std::clamp<std::uint64_t>(independence_.span(), least, most));
  return length - length % Runner::vector_length;
}

std::uint64_t Prober::calls(std::uint64_t wanted, std::uint64_t least) const {
  constexpr std::uint64_t cheap = 8192;
  return std::clamp(wanted * cheap / std::max<std::uint64_t>(fixed, cheap), std::min(least, wanted), wanted);
}

std::uint64_t Prober::scaled(std::uint64_t standard, std::uint64_t least) const {
  // The budget of a sweep or a proof is for that; its other probes are the standard ones.
  const bool draws_less =
      kernel.is_interpreted() && options.effort == Effort::standard && !signature.randomness.has_words();
  const std::uint64_t nominal =
      options.budget.value_or(default_budget(options.effort, kernel) / 16 * (draws_less ? 11 : 16));
  const std::uint64_t share =
      std::min(nominal, options.effort >= Effort::sweep ? standard_budget : standard_budget << 16);
  return std::max(least, static_cast<std::uint64_t>(Wide{standard} * share / standard_budget));
}

}  // namespace sraudit
