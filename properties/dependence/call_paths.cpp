// A kernel often has other code for short calls, for the elements left over from whole vectors, for unaligned arrays,
// and for a vector that holds an unusual input. All other probes make
// plain calls, so here each of those paths is compared with them.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {
namespace {

/// Calls of one kind.
struct Path {
  /// They take turns, `stripe` elements at a time, and each call starts with the next one.
  std::vector<Probe> probes;
  std::size_t length = 0;
  std::size_t calls = 0;
  std::size_t stripe = length;
  /// How many elements at the end of each call are looked at.
  std::size_t counted = length;
  std::size_t shift = 0;
  /// The score that makes a probe a suspect. It is higher where there are many.
  double bar = 8;
};

/// A cell for each of the path's probes.
std::vector<Cell> draw_on(Prober& prober, const Path& path) {
  std::vector<Cell> cells;
  cells.reserve(path.probes.size());
  for (const Probe& probe : path.probes) cells.push_back({probe});
  for (std::size_t number = 0; number < path.calls; ++number) {
    const auto each_stripe = [&](auto visit) {
      for (std::size_t first = 0, turn = number % cells.size(); first < path.length; first += path.stripe) {
        visit(first, std::min(first + path.stripe, path.length), cells[turn]);
        if (++turn == cells.size()) turn = 0;
      }
    };
    Call call = prober.runner.prepare(path.length, path.shift);
    each_stripe([&](std::size_t first, std::size_t end, const Cell& cell) {
      prober.fill(call, first, end - first, cell.probe.x);
    });
    prober.randomize(call);
    prober.run(call);
    each_stripe([&](std::size_t first, std::size_t end, Cell& cell) {
      first = std::clamp(path.length - path.counted, first, end);
      tally(prober.cases, prober.independence(), call, first, end - first, cell);
    });
  }
  return cells;
}

/// Draws in plain calls to set beside a cell. They are always too long for a kernel's short path.
Cell plain_draws(Prober& prober, const Cell& seen) {
  Cell usual{.probe = seen.probe,
             .wanted = std::max<std::uint64_t>({std::min<std::uint64_t>(4 * seen.draws, 1 << 16), seen.draws, 2048})};
  draw(prober, {&usual, 1});
  return usual;
}

stats::PairCounts compare(const Cell& seen, const Cell& usual) {
  return stats::two_samples(seen.ups, seen.draws, usual.ups, usual.draws);
}

/// Just under 2^-bits of a gap, a kernel of that many bits or fewer never goes up.
Probe under_step(const Prober& prober, std::size_t group, int bits) {
  return prober.cases.near(group, std::ldexp(0x1.fp-1, -bits));
}

std::vector<Path> plan(Prober& prober, const Levels& levels) {
  std::vector<Path> paths;
  const auto calls = [&](std::uint64_t standard) { return prober.scaled(standard, standard / 4); };
  const auto add_end = [&](const Probe& probe, std::size_t length, std::size_t counted, std::size_t count) {
    paths.push_back({.probes = {probe}, .length = length, .calls = count, .counted = counted, .bar = 4});
  };
  for (const Probe& middle : levels.regions) {
    add_end(middle, 3, 3, calls(128));
    add_end(middle, 100, 100, calls(32));
    add_end(middle, 4099, 3, calls(32));
    if (prober.cases.of(middle).depth) continue;
    add_end(under_step(prober, middle.stretch, 8), 7, 7, calls(1024));
    add_end(under_step(prober, middle.stretch, 8), 1000, 1000, calls(16));
  }
  add_end(levels.middle, prober.scaled(65536, 32768) + 3, 1, calls(32));
  for (const Probe& probe : levels.elsewhere) paths.push_back({{probe}, 3, 10});

  for (const Probe& other : unlike_inputs(prober)) {
    for (const Probe& middle : levels.regions) paths.push_back({{middle, other}, 256, 2, 1});
    paths.push_back({{under_step(prober, levels.middle.stretch, 8), other}, 4096, prober.scaled(4), 1});
  }

  const std::vector<Probe> representable = prober.cases.exact_cases(4, prober.random);
  for (const std::vector<Probe>& probes : {telling_inputs(prober, levels), representable}) {
    if (!probes.empty())
      paths.push_back({.probes = probes, .length = 4096, .calls = prober.scaled(128, 16), .stripe = 256, .shift = 1});
  }
  // Enough leftovers to see one draw in 2^16 go wrong, where calls are cheap.
  if (!representable.empty())
    paths.push_back({representable, 31, prober.scaled(prober.kernel.is_interpreted() ? 1 << 11 : 3 << 14)});
  // A fixed shape has no other lengths or alignments.
  if (prober.fixed != 0) {
    std::erase_if(paths, [](const Path& path) { return path.stripe != 1; });
    paths.resize(std::min<std::size_t>(prober.calls(4 * paths.size()), paths.size()));
  }
  return paths;
}

struct Suspicion {
  double score = 0;
  Path path;
  /// Which of its probes.
  std::size_t turn = 0;
};

std::vector<Suspicion> search(Prober& prober, const Levels& levels) {
  std::vector<Suspicion> suspicions;
  std::map<Code, Cell> usual;
  for (const Path& path : plan(prober, levels)) {
    const std::vector<Cell> cells = draw_on(prober, path);
    for (std::size_t turn = 0; turn < cells.size(); ++turn) {
      const Cell& seen = cells[turn];
      if (seen.probe.up == seen.probe.down || !prober.cases.of(seen.probe).in_range()) continue;
      Cell& plain = usual[seen.probe.x];
      if (plain.draws < std::max(seen.draws, std::min<std::uint64_t>(2 * seen.draws, 1 << 16)))
        plain = plain_draws(prober, seen);
      if (const double score = stats::surprise(compare(seen, plain)); score >= path.bar)
        suspicions.push_back({score - path.bar + 4, path, turn});
    }
  }
  std::ranges::stable_sort(suspicions, std::greater(), [](const Suspicion& one) { return std::ilogb(one.score); });
  return suspicions;
}

Finding describe(const Prober& prober, const Suspicion& suspicion) {
  const Path& path = suspicion.path;
  if (path.stripe == 1) {
    return {.cause = Cause("depends-on-place"),
            .message = "an element is rounded otherwise when its call also holds " +
                       name_input(prober.cases, path.probes[1 - suspicion.turn]),
            .fix = "round each element by the same rule, whatever the others of its vector are"};
  }
  if (path.shift != 0) {
    return {.cause = Cause("depends-on-alignment"),
            .message = "a call on unaligned arrays is rounded otherwise than an aligned one",
            .fix = "round unaligned arrays by the same rule, with as many random bits"};
  }
  if (path.counted < path.length) {
    return {.cause = Cause("depends-on-length"),
            .message = fmt::format("the end of a call of {} elements is rounded otherwise than the rest",
                                   prober.true_length(path.length)),
            .fix = "round leftover elements by the same rule, with as many random bits"};
  }
  return {.cause = Cause("depends-on-length"),
          .message = fmt::format("a call of {} elements is rounded otherwise than a long one",
                                 prober.true_length(path.length)),
          .fix = "round calls of every length by the same rule, with as many random bits"};
}

}  // namespace

std::vector<Probe> unlike_inputs(const Prober& prober) {
  std::map<std::pair<Region, bool>, std::set<std::size_t>> kinds;
  for (const std::size_t group : prober.cases.scope)
    kinds[{prober.cases.groups[group].region, prober.cases.groups[group].negative}].insert(group);
  std::vector<Probe> probes;
  for (const auto& [key, groups] : kinds) {
    const std::size_t first = *groups.begin();
    const std::size_t last = *groups.rbegin();
    probes.push_back(prober.cases.probe(first, prober.cases.groups[first].size - 1));
    if (last != first) probes.push_back(prober.cases.probe(last, 0));
  }
  return probes;
}

std::vector<Probe> telling_inputs(const Prober& prober, const Levels& levels) {
  std::vector<Probe> telling = levels.regions;
  for (const Probe& middle : levels.regions) {
    if (!prober.cases.of(middle).depth) telling.push_back(under_step(prober, middle.stretch, 8));
  }
  telling.insert(telling.end(), {levels.middle, levels.three_quarters, under_step(prober, levels.middle.stretch, 12)});
  return telling;
}

std::optional<Finding> test_call_paths(Prober& prober, const Levels& levels) {
  std::vector<Suspicion> suspicions = search(prober, levels);
  for (Suspicion& suspicion : std::span(suspicions).first(std::min<std::size_t>(suspicions.size(), 3))) {
    Path& path = suspicion.path;
    path.calls = std::clamp<std::size_t>(prober.remaining() / 8 / path.length, 1,
                                         path.calls * static_cast<std::size_t>(std::ceil(80 / suspicion.score)));
    const Cell seen = draw_on(prober, path)[suspicion.turn];
    const Cell usual = plain_draws(prober, seen);
    const double repeats = prober.independence().repeats(
        std::max<std::uint64_t>(path.calls * path.length, usual.draws * prober.independence().stride));
    if (stats::log_p_dependent(compare(seen, usual)) > prober.card.alarms.spend() * repeats) continue;

    Finding finding = describe(prober, suspicion);
    finding.witness = witness_of(prober.cases, seen.probe);
    if (path.probes.size() == 1) finding.witness->index = prober.true_distance(path.length - 1);
    finding.witness->length = prober.true_length(path.length);
    finding.expected = fmt::format("in plain calls {} went up in {} of {} draws", name_input(prober.cases, seen.probe),
                                   count_text(usual.ups), count_text(usual.draws));
    finding.observed = fmt::format("there it went up in {} of {}", count_text(seen.ups), count_text(seen.draws));
    return finding;
  }
  return std::nullopt;
}

}  // namespace sraudit
