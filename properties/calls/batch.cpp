#include <sraudit/properties/calls/batch.hpp>

#include <fmt/ranges.h>
#include <cstring>
#include <numeric>
#include <ranges>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/run/scratch.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
bool are_alike(const CaseSet& cases, const Probe& probe, Code one, Code other) {
  if (one == other || cases.of(probe).allows_any) return true;
  const Decoded first = cases.read(one);
  const Decoded second = cases.read(other);
  if (first.kind != second.kind || first.kind == Class::nan) return first.kind == second.kind;
  return first.kind != Class::invalid && first.rank == second.rank &&
         (first.negative == second.negative || (first.kind == Class::finite && first.rank == 0));
}

Arrangements::Arrangements(Prober& prober)
    : prober_(prober), guard_(prober.signature), has_words_(prober.signature.randomness.has_words()) {
  const std::vector<Probe> chosen = prober.cases.landmarks(prober.scaled(8192, 1024), prober.random);
  const std::uint64_t all_ones = low_mask(prober.signature.randomness.bits);
  // Half of them are inputs that are left to chance, so that a word used in the wrong place shows.
  for (std::size_t i = 0; i < Runner::padded(2 * chosen.size()); ++i) {
    const bool plain = i >= chosen.size() && prober.cases.home;
    probes_.push_back(plain ? prober.cases.probe(*prober.cases.home,
                                                 prober.random.below(prober.cases.groups[*prober.cases.home].size))
                            : chosen[i % chosen.size()]);
    if (has_words_) words_.push_back(i % 8 < 2 ? i % 8 * all_ones : prober.random.next() & all_ones);
  }
  order_.resize(probes_.size());
  std::iota(order_.begin(), order_.end(), 0);
}

bool Arrangements::run_plain() {
  for (int pass = 0; pass < 3; ++pass) {
    prober_.random.shuffle(order_);
    const Reason unrepeatable{Cause("unrepeatable"), "more than the call: the same call gave different results"};
    for (int turn = 0; pass == 0 && has_words_ && turn < 2; ++turn) {
      if (!run(0, order_.size(), 0, unrepeatable)) return false;
    }
    if (!run(0, order_.size(), 0, {Cause("depends-on-place"), "its place in the call, or on the other elements"}))
      return false;
  }
  return true;
}

void Arrangements::run_others() {
  if (prober_.fixed != 0) return;
  std::size_t first = 0;
  const auto next = [&](std::size_t length, std::size_t shift, const Reason& reason) {
    run(first, length, shift, reason);
    first += length;
  };
  const Reason by_length{Cause("depends-on-length"), "the length of the call"};
  const std::size_t known = prober_.card[CheckId::batch].findings.size();
  for (std::size_t length = 1; length <= 130; ++length) next(length, 0, by_length);
  if (prober_.card[CheckId::batch].findings.size() > known) offer_multiple(known);
  for (const std::size_t length : {255, 257, 511, 513, 1000, 1023, 1025, 4095, 4097}) next(length, 0, by_length);
  // Every input is run as a leftover too, where a vectorised kernel has other code for it.
  first = 0;
  for (std::size_t call = 0; first < order_.size(); ++call)
    next(call % 16 == 0 ? 1 : call % 2 == 0 ? 3 : 7, 0, by_length);
  for (const std::size_t shift : {1, 2, 3, 5, 8, 15}) {
    for (const std::size_t length : {1, 17, 64, 1024})
      next(length, shift, {Cause("depends-on-alignment"), "the alignment of the arrays"});
  }
  next(std::min<std::uint64_t>(prober_.scaled(1 << 20, 66'000), 1 << 21) + 37, 0,
       {by_length.first, "the length of the call, or its place in a long one"});
  try {
    next(0, 0, by_length);
  } catch (const KernelError&) {
    // Refusing an empty call is fair. Crashing on one is not.
    prober_.runner.forget_call();
  }
}

void Arrangements::offer_multiple(std::size_t first_finding) {
  std::size_t multiple = 2;
  for (const std::size_t length : faulty_lengths_) multiple = std::max(multiple, 2 * (length & (0 - length)));
  if (multiple > Runner::vector_length || prober_.kernel.widening().whole > 1) return;
  for (Finding& finding : std::span(prober_.card[CheckId::batch].findings).subspan(first_finding))
    finding.accept = fmt::format("--multiple-of {}", multiple);
}

std::string Arrangements::offer_scalar(const Arrangement& call, const Stray& seen) {
  const Op op = prober_.signature.shape.op;
  const Operands own = prober_.cases.operands(seen.probe.x);
  const std::size_t lane = seen.source.lane;
  std::vector<std::string_view> names;
  for (unsigned scalars = 1; arity(op) > 1 && scalars + 1 < 1U << arity(op); ++scalars) {
    Call made = prober_.runner.prepare(call.numbers.size(), call.shift);
    prober_.cases.load(made, call.numbers), made.words.write(call.words), made.seed = call.seed;
    names.clear();
    for (std::size_t k = 0; k < arity(op); ++k) {
      if ((scalars >> k & 1) != 0)
        simd::fill(made.operands[k], made.size, own[k]), names.push_back(operand_names.at(k));
    }
    prober_.run(made);
    // One element could be right by chance, so all that have the witness's scalars must be.
    const auto is_right = [&](std::size_t i) {
      const Operands other = prober_.cases.operands(call.numbers[i]);
      for (std::size_t k = 0; k < arity(op); ++k) {
        if ((scalars >> k & 1) != 0 && other[k] != own[k]) return true;
      }
      return prober_.cases.judge(prober_.cases.numbered(call.numbers[i]), made.y().get(i)) != Outcome::stray;
    };
    if (is_right(lane) && std::ranges::all_of(std::views::iota(std::size_t{0}, made.size), is_right))
      return fmt::format("--per-call {}", fmt::join(names, ","));
  }
  return {};
}

void Arrangements::run_long() {
  Arrangement tile;
  std::vector<Code> due;
  for (std::size_t i = 0; i < Prober::tile_length; ++i) {
    tile.numbers.push_back(probes_[in_tile(i)].x), tile.words.push_back(words_[in_tile(i)]);
    due.push_back(baseline_[in_tile(i)]);
  }
  for (const SizedCall sized : size_classes(prober_)) {
    if (prober_.card[CheckId::batch].failed() || !run_tiled(sized, tile, due)) break;
  }
  prober_.workspace.free_long_arrays();
}

bool Arrangements::run_tiled(SizedCall sized, const Arrangement& tile, std::span<const Code> due) {
  const std::size_t size = prober_.fitting(sized.length);
  const std::size_t period = std::min(tile.numbers.size(), size);
  if (size > prober_.remaining()) throw OutOfBudget{};
  Call call = prober_.runner.prepare(size);
  if (sized.is_exact) call.padding_limit = size;
  prober_.cases.load(call, std::span(tile.numbers).first(period));
  call.words.write(std::span(tile.words).first(period));
  for (const Column column : {call.operands[0], call.operands[1], call.operands[2], call.words})
    prober_.repeat(column, size, period);
  run_between_poison(prober_, call);

  Scratch expected(call.y().width, period);
  expected.column().write(due.first(period));
  for (std::size_t first = 0; first < size; first += period) {
    const Column y = call.y().from(static_cast<std::ptrdiff_t>(first));
    const std::size_t count = std::min(period, size - first);
    if (std::memcmp(y.data, expected.column().data, count * y.width) == 0) continue;
    for (std::size_t i = 0; i < count; ++i) {
      const Probe& probe = probes_[in_tile(i)];
      if (are_alike(prober_.cases, probe, due[i], y.get(i))) continue;
      blame({probe, {tile.words[i], 0, first + i, size}, y.get(i)},
            name_result(prober_.cases, due[i]) + ", as in another call",
            {Cause("depends-on-length"), "the length of the call, or its place in a long one"});
      return false;
    }
  }
  return true;
}

Arrangements::Arrangement Arrangements::Arrangement::slice(std::size_t first, std::size_t count) const {
  const auto part = [&](const auto& all) { return all.empty() ? all : std::vector(&all[first], &all[first] + count); };
  return {part(numbers), part(words), seed, shift};
}

Guard::Faults Arrangements::watch(const Arrangement& call, std::vector<Code>& y) {
  // The kernel's own writes must show, so nothing is restored here.
  Runner runner(prober_.kernel, prober_.workspace, 0);
  Call made = runner.prepare(call.numbers.size(), call.shift);
  made.seed = call.seed;
  const auto prepare = [&] { return prober_.cases.load(made, call.numbers), made.words.write(call.words), made; };
  Guard::Faults faults = guard_.watch(prepare, [&](const Call& fenced) { prober_.run(fenced, runner); });
  y.resize(made.size);
  made.y().read(y);
  return faults;
}

std::optional<std::vector<Code>> Arrangements::results_of(const Arrangement& call) {
  std::vector<Code> y;
  const Guard::Faults faults = watch(call, y);
  for (const auto& [fault, where] : faults) {
    if (fault.kind != MemoryFault::changes_input) faulty_lengths_.insert(call.numbers.size());
    if (reported_.insert(fault.kind).second) report(fault, call, where);
  }
  if (Guard::has(faults, MemoryFault::changes_input)) prober_.runner.protect_inputs();
  return Guard::has(faults, MemoryFault::unwritten) ? std::nullopt : std::optional(std::move(y));
}

void Arrangements::report(const MemoryFault& fault, Arrangement call, std::size_t where) {
  // Halve the call for as long as one half still does it.
  std::vector<Code> y;
  for (bool shrunk = true; shrunk && call.numbers.size() > 1;) {
    shrunk = false;
    const std::size_t half = call.numbers.size() / 2;
    for (const Arrangement& part : {call.slice(0, half), call.slice(half, call.numbers.size() - half)}) {
      const Guard::Faults faults = watch(part, y);
      if (!faults.contains(fault)) continue;
      call = part, where = faults.at(fault), shrunk = true;
      break;
    }
  }
  Finding finding = guard_.finding(fault, call.numbers.size());
  if (fault.kind == MemoryFault::changes_input) finding.traceback = prober_.kernel.traceback_of_write();
  if (!call.numbers.empty()) {
    const Probe probe = prober_.cases.numbered(call.numbers[where]);
    finding.witness = witness_of(prober_.cases, probe, Source{has_words_ ? call.words[where] : 0, call.seed});
    finding.witness->index = where;
    finding.witness->length = call.numbers.size();
    finding.observed += fmt::format(", with {} at index {}", name_input(prober_.cases, probe), where);
  }
  prober_.card.add(CheckId::batch, std::move(finding));
}

bool Arrangements::run(std::size_t first, std::size_t length, std::size_t shift, const Reason& reason) {
  Arrangement call{std::vector<Code>(length), std::vector<std::uint64_t>(has_words_ ? length : 0), fresh_seed(), shift};
  std::vector<std::uint32_t> chosen(length);
  // Each time around starts one later, so that an index that wraps does not find the same input again.
  for (std::size_t i = 0, place = first % order_.size(), left = order_.size(); i < length; ++i) {
    chosen[i] = order_[place];
    call.numbers[i] = probes_[chosen[i]].x;
    if (has_words_) call.words[i] = words_[chosen[i]];
    if (--left == 0) left = order_.size(), ++place;
    if (++place >= order_.size()) place -= order_.size();
  }
  const auto y = results_of(call);
  if (!y) return false;
  if (has_words_ && baseline_.empty()) {
    baseline_.resize(length);
    for (std::size_t i = 0; i < length; ++i) baseline_[chosen[i]] = (*y)[i];
  }
  for (std::size_t i = 0; i < length; ++i) {
    const Probe& probe = probes_[chosen[i]];
    if (has_words_ ? are_alike(prober_.cases, probe, baseline_[chosen[i]], (*y)[i])
                   : prober_.cases.judge(probe, (*y)[i]) != Outcome::stray)
      continue;
    const Stray seen{probe, {has_words_ ? call.words[i] : 0, call.seed, i, length}, (*y)[i]};
    if (!blamed_ && !has_words_ && !is_due_to_the_call(call, seen)) continue;
    faulty_lengths_.insert(length);
    if (blamed_) break;
    blame(seen,
          has_words_ ? name_result(prober_.cases, baseline_[chosen[i]]) + ", as in another call"
                     : name_results(prober_.cases, probe) + ", as in a plain call of only that input",
          reason);
    if (reason.first == Cause("depends-on-place"))
      prober_.card[CheckId::batch].findings.back().accept = offer_scalar(call, seen);
    break;
  }
  return !blamed_;
}

std::uint64_t Arrangements::fresh_seed() { return prober_.signature.randomness.has_seed() ? prober_.fresh_seed() : 0; }

bool Arrangements::is_due_to_the_call(const Arrangement& call, const Stray& seen) {
  constexpr int repeats = 32;
  const bool plain = call.numbers.size() % Runner::vector_length == 0 && call.shift == 0;
  if (!examined_.emplace(prober_.cases.of(seen.probe).region, plain).second) return false;
  const auto is_stray = [&](Code y) { return prober_.cases.judge(seen.probe, y) == Outcome::stray; };
  if (std::ranges::none_of(prober_.evaluate(std::vector<Code>(4096, seen.probe.x)), is_stray)) {
    Arrangement repeat = call;
    int again = 0;
    for (int i = 0; i < repeats && call.numbers.size() <= prober_.remaining() / repeats / 4; ++i) {
      repeat.seed = fresh_seed();
      const auto y = results_of(repeat);
      again += y && is_stray((*y)[seen.source.lane]) ? 1 : 0;
    }
    if (again >= repeats / 4) return true;
  }
  prober_.cases.note(seen.probe, seen.source, seen.y);
  return false;
}

void Arrangements::blame(const Stray& seen, const std::string& expected, const Reason& reason) {
  blamed_ = true;
  Finding finding{
      .cause = reason.first,
      .message = fmt::format("the result of an element depends on {}", reason.second),
      .witness = witness_of(prober_.cases, seen.probe, seen.source),
      .expected = fmt::format("{} should give {}", name_input(prober_.cases, seen.probe), expected),
      .observed = fmt::format("{}it gives {}, at index {} of {}",
                              has_words_ ? name_source(prober_.cases, seen.source) + " " : "",
                              name_result(prober_.cases, seen.y), prober_.true_index(seen.source.lane),
                              prober_.true_length(seen.source.length)),
      .fix = reason.first == Cause("unrepeatable")
                 ? "audit a kernel that draws its own randomness with --random hidden"
                 : "make each result from its own input and its own randomness, by the same rule in every path"};
  finding.witness->index = prober_.true_index(seen.source.lane);
  finding.witness->length = prober_.true_length(seen.source.length);
  prober_.card[CheckId::batch].findings.push_back(std::move(finding));
  if (prober_.cases.judge(seen.probe, seen.y) == Outcome::stray)
    prober_.card[check_of_stray(prober_.cases.of(seen.probe), seen.probe.at)].follow(CheckId::batch);
}

std::vector<Stray> reproduce(Prober& prober, std::span<const Stray> seen) {
  if (!prober.signature.randomness.has_words()) {
    for (const Stray& stray : seen) prober.cases.note(stray.probe, stray.source, stray.y);
    return {seen.begin(), seen.end()};
  }
  std::vector<Code> x;
  std::vector<std::uint64_t> words;
  for (const Stray& one : seen) x.push_back(one.probe.x), words.push_back(one.source.word);
  const std::vector<Code> y = prober.evaluate(x, words);
  std::vector<Stray> again;
  std::vector<Probe> probes;
  words.clear();
  for (std::size_t i = 0; i < seen.size(); ++i) {
    // A result that was never written is whatever the array held, so any stray one counts as the same.
    const auto is_stray = [&](Code result) { return prober.cases.judge(seen[i].probe, result) == Outcome::stray; };
    if (are_alike(prober.cases, seen[i].probe, seen[i].y, y[i]) || is_stray(y[i])) {
      again.push_back(seen[i]), probes.push_back(seen[i].probe), words.push_back(seen[i].source.word);
      continue;
    }
    if (prober.threaded) throw NotThreadSafe{};
    blame_unrepeatable(prober.cases, prober.card, seen[i], y[i]);
  }
  prober.observe(probes, words);
  return again;
}

}  // namespace sraudit
