#include <sraudit/properties/run/session.hpp>

#include <sched.h>
#include <sraudit/adapters/device/device.hpp>
#include <sraudit/oracle/input_error.hpp>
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

Contract with_flush(Contract contract, Flush flush) {
  contract.flush = flush;
  return contract;
}

}  // namespace

Session::Session(Kernel& tested, Workspace& memory, Options chosen, std::set<Area> left_out)
    : kernel(tested),
      workspace(memory),
      signature(kernel.signature()),
      options(std::move(chosen)),
      avoided(std::move(left_out)),
      // The sixteenth more lets a space of just the nominal size be enumerated after the first checks.
      budget(options.budget.value_or(default_budget(options.effort, kernel) / 16 * 17)),
      threads(thread_count(options, kernel)),
      reference(options.contract),
      behaviours(catalogue(signature)),
      cast(signature, with_flush(options.contract, Flush::none)),
      ledger(cast, reference, behaviours),
      runner(kernel, workspace, 0),
      random(options.seed),
      alarms(options.alpha),
      seeds_drawn_(random.next()) {
  workspace.progress().threads = threads;
  workspace.progress().planned = scaled(standard_budget / 3);
  if (!options.contract.layout.empty()) {
    for (const bool negative : {false, true}) {
      declared_layouts_.push_back(Layout::declared(options.contract, signature.randomness.bits, negative));
    }
  }
  adopt(Flush::none);
}

void Session::adopt(Flush flush) {
  judged_flush = flush;
  cast = Cast(signature, with_flush(options.contract, flush));
  scope.clear();
  home.reset();
  const auto plainness = [&](std::size_t stretch) {
    const Stretch& in = cast[stretch];
    return std::tuple(in.whole_gaps() == 0, in.region, in.negative, in.whole_gaps() == 0 ? in.dropped : -in.dropped,
                      std::abs(in.exponent));
  };
  for (std::size_t stretch = 0; stretch < cast.stretches().size(); ++stretch) {
    if (avoided.contains(Area::of(cast[stretch])) || !cast.judges(cast[stretch])) continue;
    scope.push_back(stretch);
    if (cast[stretch].inexact() && (!home || plainness(stretch) < plainness(*home))) home = stretch;
  }
  if (options.at) {
    const Probe probe = cast.probe_of(*options.at);
    if (!cast.judges(cast.of(probe))) throw InputError("the contract does not judge the input of --at");
    scope = cast.isolate(probe);
  }
  ledger = Ledger(cast, reference, behaviours);
  layouts.assign(cast.stretches().size(), nullptr);
}

std::uint64_t Session::fresh_seed() { return permute(++seeds_drawn_, signature.randomness.bits); }

void Session::randomize(Call& call) {
  if (signature.randomness.has_seed()) call.seed = fresh_seed();
  if (!signature.randomness.has_words()) return;
  with_width(call.words.width, [&, source = Random(random.next())]<class T>(T) mutable {
    const std::uint64_t mask = low_mask(signature.randomness.bits);
    for (T& word : std::span(call.words.as<T>(), call.size)) word = static_cast<T>(source.next() & mask);
  });
}

void Session::run(const Call& call, Runner& on) const {
  if (call.size > remaining()) throw OutOfBudget{};
  on.run(call);
}

std::vector<Code> Session::evaluate(std::span<const Code> x, std::span<const std::uint64_t> words) {
  std::vector<Code> y(x.size());
  for (std::size_t first = 0; first < x.size(); first += call_length) {
    const std::size_t size = std::min(call_length, x.size() - first);
    Call call = runner.prepare(Runner::padded(size));
    const auto load = [&](Column column, std::span<const std::uint64_t> values) {
      column.write(values.subspan(first, size));
      simd::fill(column.from(static_cast<std::ptrdiff_t>(size)), call.size - size, values[first + size - 1]);
    };
    load(call.x(), x);
    if (words.empty()) {
      randomize(call);
    } else {
      load(call.words, words);
    }
    simd::fill(call.y(), call.size, poison);
    run(call);
    call.y().read({y.data() + first, size});
  }
  return y;
}

std::vector<Outcome> Session::observe(std::span<const Probe> probes, std::span<const std::uint64_t> words) {
  std::vector<Code> x(probes.size());
  std::ranges::transform(probes, x.begin(), &Probe::x);
  const std::vector<Code> y = evaluate(x, words);
  std::vector<Outcome> outcomes(probes.size());
  for (std::size_t i = 0; i < probes.size(); ++i) outcomes[i] = see(probes[i], {words[i]}, y[i]);
  return outcomes;
}

Outcome Session::see(const Probe& probe, const Source& source, Code y) {
  const Outcome outcome = ledger.see(probe, source, y);
  const Stretch& in = cast.of(probe);
  const Layout* declared = declared_layout(in.negative);
  if (declared == nullptr || outcome == Outcome::stray) return outcome;
  const auto count = cast.declared_count(probe);
  if (count && declared->goes_up(*count, source.word) != (outcome == Outcome::up)) ledger.misplaced(probe, source, y);
  return outcome;
}

std::uint64_t Session::scaled(std::uint64_t standard, std::uint64_t least) const {
  // The budget of a sweep or a proof is for that; its other probes are the standard ones.
  const bool draws_less =
      kernel.is_interpreted() && options.effort == Effort::standard && !signature.randomness.has_words();
  const std::uint64_t nominal =
      options.budget.value_or(default_budget(options.effort, kernel) / 16 * (draws_less ? 11 : 16));
  const std::uint64_t share =
      std::min(nominal, options.effort >= Effort::sweep ? standard_budget : standard_budget << 16);
  return std::max(least, static_cast<std::uint64_t>(Wide{standard} * share / standard_budget));
}

void Session::cover(std::initializer_list<CheckId> ids, Evidence evidence) {
  for (const CheckId id : ids) status(id).covered = cut_short ? std::min(evidence, Evidence::probed) : evidence;
}

std::vector<std::size_t> Session::inexact(std::optional<Region> region) const {
  std::vector<std::size_t> found;
  std::ranges::copy_if(scope, std::back_inserter(found), [&](std::size_t stretch) {
    return cast[stretch].inexact() && (!region || cast[stretch].region == region);
  });
  return found;
}

const Layout* Session::declared_layout(bool negative) const {
  return declared_layouts_.empty() ? nullptr : &declared_layouts_[negative ? 1 : 0];
}

}  // namespace sraudit
