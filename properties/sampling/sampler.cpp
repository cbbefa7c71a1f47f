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

void load(Session& session, const Call& call, const Run& run) {
  const Column x = call.x().from(static_cast<std::ptrdiff_t>(run.lane));
  const Probe& probe = run.cell->probe;
  if (!run.cell->whole_gap) return simd::fill(x, run.size, probe.x);
  const Stretch& in = session.cast.of(probe);
  with_width(x.width, [&, source = Random(session.random.next())]<class T>(T) mutable {
    const Code first = in.code(probe.index - 1);
    const Code step = in.step;
    const std::uint64_t mask = low_mask(in.dropped);
    for (T& code : std::span(x.as<T>(), run.size)) code = static_cast<T>(first + (source.next() & mask) * step);
  });
}

void count(Session& session, const Call& call, const Run& run) {
  Cell& cell = *run.cell;
  const Column y = call.y().from(static_cast<std::ptrdiff_t>(run.lane));
  const std::size_t ups = cell.probe.up == cell.probe.down ? 0 : simd::count(y, run.size, cell.probe.up);
  cell.ups += ups;
  cell.draws += run.size;
  const Stretch& in = session.cast.of(cell.probe);
  if (in.in_range() && ups + simd::count(y, run.size, cell.probe.down) == run.size) return;
  for (std::size_t i = 0, same = 0; i < run.size; i += same) {
    same = cell.whole_gap ? 1 : simd::run_length(y.from(static_cast<std::ptrdiff_t>(i)), run.size - i);
    const Code result = y.get(i);
    if (in.in_range() && (result == cell.probe.down || result == cell.probe.up)) continue;
    const Probe probe =
        cell.whole_gap ? session.cast.probe_in(cell.probe.stretch, call.x().get(run.lane + i)) : cell.probe;
    cell.astray = session.ledger.see(probe, Source::of(call, run.lane + i), result) == Outcome::stray || cell.astray;
  }
}

/// Makes a call of `size` elements that the runs are loaded into, the first cell's input filling what they leave.
void make_call(Session& session, std::span<const Run> runs, std::size_t size) {
  Call call = session.runner.prepare(Runner::padded(size));
  const std::size_t end = runs.back().lane + runs.back().size;
  simd::fill(call.x(), runs.front().lane, runs.front().cell->probe.x);
  simd::fill(call.x().from(static_cast<std::ptrdiff_t>(end)), call.size - end, runs.front().cell->probe.x);
  for (const Run& run : runs) load(session, call, run);
  session.randomize(call);
  session.run(call);
  for (const Run& run : runs) count(session, call, run);
}

}  // namespace

Cell Cell::of(const Session& session, const Probe& probe, std::uint64_t wanted) {
  const Stretch& in = session.cast.of(probe);
  if (!in.in_range() || probe.at.remainder == 0) return {.probe = probe, .wanted = wanted};
  return {probe, false, session.reference.tolerance.around(session.reference.probability(in.negative, probe.at)),
          wanted};
}

Cell Cell::of_gap(const Session& session, std::size_t stretch, std::uint64_t gap, std::uint64_t wanted) {
  const Stretch& in = session.cast[stretch];
  const Fixed mean = mean_position(in.dropped) + session.reference.mean_bias(in.negative, in.dropped);
  return {session.cast.probe(stretch, (gap << in.dropped) + 1), true, session.reference.mean_tolerance.around(mean),
          wanted};
}

Measurement Cell::measurement(const Session& session, double log_level) const {
  const Sample sample{ups, draws, stats::clopper_pearson(ups, draws, log_level)};
  return whole_gap ? session.ledger.measure_gap(probe.stretch, probe.index - 1, to_fixed(frequency()), sample)
                   : session.ledger.measure(probe.stretch, probe.index, to_fixed(frequency()), sample);
}

void draw(Session& session, std::span<Cell> cells) {
  std::vector<Run> runs;
  std::size_t lanes = 0;
  for (Cell& cell : cells) {
    while (cell.wanted > 0) {
      const std::size_t size = std::min<std::uint64_t>(cell.wanted, Session::call_length - lanes);
      runs.push_back({&cell, lanes, size});
      cell.wanted -= size;
      lanes += size;
      if (lanes == Session::call_length) make_call(session, runs, lanes), runs.clear(), lanes = 0;
    }
  }
  if (lanes > 0) make_call(session, runs, lanes);
}

bool draw_independent(Session& session, Cell& cell, std::uint64_t count) {
  const auto [lanes, calls, fair_lane, is_keyed_by_input] = session.independence;
  if (is_keyed_by_input) return false;
  if (lanes && calls) {
    cell.wanted = count;
    draw(session, {&cell, 1});
    return true;
  }
  if (calls && cell.draws + count <= 4096) {
    // One element of each call.
    for (std::uint64_t i = 0; i < count; ++i) make_call(session, {{{&cell, fair_lane, 1}}}, 2 * Runner::vector_length);
    return true;
  }
  if (!lanes && !calls) {
    // One element of each call, at a place of our choosing. However few draws the kernel has, these are an independent
    // sample of those that its users get. So few are taken that only a gross error shows, and not that of one place.
    const std::uint64_t places = session.scaled(1 << 13, 1 << 10);
    if (cell.draws + count > 1024 || count * places > session.remaining() / 2) return false;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::size_t lane = session.random.below(places);
      make_call(session, {{{&cell, lane, 1}}}, lane + 1);
    }
    return true;
  }
  if (lanes && cell.draws == 0 && count <= Workspace::longest_call / 2) {
    // One call, past the positions that the search used.
    make_call(session, {{{&cell, Session::call_length, count}}}, Session::call_length + count);
    return true;
  }
  return false;
}

Confirmation confirm(Session& session, const Cell& suspect, double rate, std::uint64_t most) {
  // The sample sizes are fixed before the first draw, and each look gets an equal share of the level.
  constexpr int looks = 6;
  const double level = session.alarms.spend() - std::log(looks);
  const bool one_look = session.independence.lanes && !session.independence.calls;
  // A gross error shows in a few draws, but it takes more to say how large it is.
  const bool is_cheap = session.independence.is_full();
  const auto least = static_cast<double>(is_cheap ? session.scaled(std::uint64_t{1} << 17, 256) : 256);
  const double first = std::clamp((one_look ? -4 : -1.5) * level / rate, least, 0x1p62);
  Cell cell = suspect.fresh();
  most = std::min(most, session.remaining());
  for (int look = 0; look < looks; ++look) {
    const double size = std::min(std::ldexp(first, look), static_cast<double>(most - most % Runner::vector_length));
    const std::uint64_t more = Runner::padded(static_cast<std::uint64_t>(size)) - cell.draws;
    if (more == 0 || size * rate < -level / 4 || !draw_independent(session, cell, more)) return {.open = true};
    if (stats::log_p_outside(cell.ups, cell.draws, cell.allowed) <= level)
      return {cell.measurement(session, level), false, cell.astray};
    if (cell.score() < 3 + 2 * look) return {};
  }
  return {.open = true};
}

double excess_of(const Cell& cell) {
  return std::abs(cell.frequency() - std::clamp(cell.frequency(), cell.allowed.low, cell.allowed.high));
}

double rate_of(const Cell& cell) {
  // An impossible outcome scores infinity, but is only as easy to see again as it is common.
  return std::min(cell.score() / static_cast<double>(cell.draws), 8 * excess_of(cell));
}

void race(Session& session, std::vector<Cell>& cells) {
  // Where the verdict is plain already, the race only finds how far the fault reaches.
  const bool plain = std::ranges::any_of(
      cells, [](const Cell& cell) { return cell.score() > 4 * evident_cell && rate_of(cell) > 0x1p-16; });
  std::uint64_t left = std::min(session.scaled(std::uint64_t{1} << (plain ? 23 : 26)), session.remaining() / 3);
  // A dead zone shows in a few doublings of a small cell, which the large ones must not crowd out.
  std::uint64_t left_for_small = left / 4;
  std::vector<std::pair<double, std::size_t>> running;
  running.reserve(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) running.emplace_back(0, i);
  for (int round = 0; !running.empty(); ++round) {
    const double bar = 0.75 * std::pow(1.55, round);
    for (auto& [score, i] : running) score = cells[i].score();
    std::erase_if(running, [&](const auto& one) { return one.first < bar || one.first >= promoted_cell; });
    std::ranges::stable_sort(running, std::greater(), [](const auto& one) { return one.first; });
    const std::uint64_t kept = left_for_small / 2;
    for (const auto& [score, i] : running) {
      std::uint64_t& purse = 8 * cells[i].draws <= left_for_small - kept ? left_for_small : left;
      cells[i].wanted = cells[i].draws <= purse ? cells[i].draws : 0;
      purse -= cells[i].wanted;
    }
    std::erase_if(running, [&](const auto& one) { return cells[one.second].wanted == 0; });
    draw(session, cells);
  }
}

}  // namespace sraudit
