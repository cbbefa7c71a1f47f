#include <sraudit/properties/sampling/sampler.hpp>

#include <cmath>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

/// Consecutive lanes of a call that belong to one cell.
struct Run {
  Cell* cell;
  std::size_t lane;
  std::size_t size;
};

/// Makes a call of `size` elements that the runs are loaded into, the first cell's input filling what they leave.
void make_call(Prober& prober, std::span<const Run> runs, std::size_t size) {
  Call call = prober.runner.prepare(Runner::padded(size));
  const std::size_t end = runs.back().lane + runs.back().size;
  prober.fill(call, 0, runs.front().lane, runs.front().cell->probe.x);
  prober.fill(call, end, call.size - end, runs.front().cell->probe.x);
  thread_local std::vector<Code> numbers;
  for (const Run& run : runs) {
    if (run.cell->whole_gap) {
      numbers.resize(std::max(numbers.size(), end));
      const auto own = std::span(numbers).subspan(run.lane, run.size);
      prober.cases.pick_from_gap(run.cell->probe, Random(prober.random.next()), own);
      prober.cases.load(call.slice(run.lane, run.size), own);
    } else {
      prober.fill(call, run.lane, run.size, run.cell->probe.x);
    }
  }
  prober.randomize(call);
  prober.run(call);
  for (const Run& run : runs)
    tally(prober.cases, prober.independence(), call, run.lane, run.size, *run.cell,
          run.cell->whole_gap ? &numbers[run.lane] : nullptr);
}

/// Where calls may all have the same draws, these are spread over a long one.
void make_sampling_call(Prober& prober, std::span<Run> runs, std::size_t size) {
  if (prober.independence().calls != Independence::Calls::sharing) return make_call(prober, runs, size);
  const std::size_t start = prober.random.below(prober.sampling_length() - size + 1);
  for (Run& run : runs) run.lane += start;
  make_call(prober, runs, start + size);
}

void tally_all(CaseSet& cases, const Call& call, std::size_t lane, std::size_t size, Cell& cell, const Code* numbers) {
  const Probe& probe = cell.probe;
  const Column y = call.y().from(static_cast<std::ptrdiff_t>(lane));
  const std::size_t ups = probe.up == probe.down ? 0 : simd::count(y, size, probe.up);
  cell.ups += ups;
  cell.draws += size;
  const bool in_range = cases.of(probe).in_range();
  if (in_range && ups + simd::count(y, size, probe.down) == size) return;

  for (std::size_t i = 0, same = 0; i < size; i += same) {
    same = numbers != nullptr ? 1 : simd::run_length(y.from(static_cast<std::ptrdiff_t>(i)), size - i);
    const Code result = y.get(i);
    if (in_range && (result == probe.down || result == probe.up)) continue;
    const Outcome outcome =
        cases.note(numbers != nullptr ? cases.numbered(numbers[i]) : probe, Source::of(call, lane + i), result);
    cell.astray = cell.astray || outcome == Outcome::stray;
    if (in_range && outcome == Outcome::up) cell.ups += same;
  }
}

}  // namespace

Cell pooled(std::span<const Cell> cells) {
  Cell all = cells.front().fresh();
  for (const Cell& cell : cells) all.ups += cell.ups, all.draws += cell.draws;
  return all;
}

Cell Cell::of(const CaseSet& cases, const Probe& probe, std::uint64_t wanted) {
  const Group& in = cases.of(probe);
  if (!in.in_range() || probe.at.remainder == 0) return {.probe = probe, .wanted = wanted};
  return {probe, false, cases.reference.tolerance.around(cases.reference.probability(in.negative, probe.at)), wanted};
}

void tally(CaseSet& cases, const Independence& independence, const Call& call, std::size_t lane, std::size_t size,
           Cell& cell, const Code* numbers) {
  if (independence.holds_within(size)) return tally_all(cases, call, lane, size, cell, numbers);
  Cell all = cell.fresh();
  tally_all(cases, call, lane, size, all, numbers);
  cell.astray = cell.astray || all.astray;
  // From the end, so that a gap is left after the run before.
  const std::size_t count = std::min<std::uint64_t>(size, independence.span());
  const std::size_t last =
      lane + (independence.is_one_in_call ? std::min(independence.fair_lane, size - 1) : count - 1);
  const Probe& probe = cell.probe;
  for (std::size_t back = 0; back < count; back += independence.stride, ++cell.draws) {
    const Code y = call.y().get(last - back);
    const bool is_up = y == probe.up || y == probe.down ? y != probe.down : cases.judge(probe, y) == Outcome::up;
    cell.ups += is_up ? 1 : 0;
  }
}

void draw(Prober& prober, std::span<Cell> cells) {
  std::vector<Run> runs;
  const std::size_t length = prober.sampling_length();
  std::size_t lanes = 0;
  for (Cell& cell : cells) {
    while (cell.wanted > 0) {
      const std::size_t size = std::min<std::uint64_t>(cell.wanted, length - lanes);
      runs.push_back({&cell, lanes, size});
      cell.wanted -= size;
      lanes += size;
      if (lanes == length) make_sampling_call(prober, runs, lanes), runs.clear(), lanes = 0;
    }
  }
  if (lanes > 0) make_sampling_call(prober, runs, lanes);
}

std::uint64_t cost_of_draw(const Prober& prober) {
  const Independence& independence = prober.independence();
  const std::uint64_t length = prober.sampling_length();
  return length / ((std::min(length, independence.span()) - 1) / independence.stride + 1);
}

bool draw_independent(Prober& prober, Cell& cell, std::uint64_t count) {
  if (prober.can_bound()) {
    if (count > prober.remaining() / cost_of_draw(prober)) return false;
    cell.wanted = count * cost_of_draw(prober);
    draw(prober, {&cell, 1});
    return true;
  }
  // One element of each call, at a place of our choosing. However few draws the kernel has, these are an independent
  // sample of those that its users get. So few are taken that only a gross error shows, and not that of one place.
  const std::uint64_t places = prober.allowed(prober.scaled(1 << 13, 1 << 10));
  if (prober.independence().calls == Independence::Calls::keyed || cell.draws + count > 1024 ||
      count * places > prober.remaining() / 2)
    return false;
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::size_t lane = prober.random.below(places);
    make_call(prober, {{{&cell, lane, 1}}}, lane + 1);
  }
  return true;
}

double excess_of(const Cell& cell) {
  return std::abs(cell.frequency() - std::clamp(cell.frequency(), cell.allowed.low, cell.allowed.high));
}

double rate_of(const Cell& cell) {
  // An impossible outcome scores infinity, but is only as easy to see again as it is common.
  return std::min(cell.score() / static_cast<double>(cell.draws), 8 * excess_of(cell));
}

}  // namespace sraudit
