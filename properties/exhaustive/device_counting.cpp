#include <sraudit/properties/exhaustive/device_counting.hpp>

#include <chrono>

namespace sraudit {
namespace {

/// Launches grow while they are shorter than this, in seconds, and shrink when they take four times as long.
constexpr double short_launch = 0.2;

device::Declared declare(const Layout& layout, FiniteRule rule) {
  device::Declared declared{rule, layout.largest() - layout.integer(0)};
  for (int bit = 0; bit < std::ssize(declared.steps); ++bit)
    declared.steps.at(bit) = layout.integer(low_mask(bit + 1)) ^ layout.integer(0);
  return declared;
}

}  // namespace

DeviceCounting::DeviceCounting(CastSession& session, const DeviceKernel& kernel, Ledger& ledger)
    : session_(session),
      kernel_(kernel),
      ledger_(ledger),
      word_bits_(session.signature.randomness.bits),
      slice_bits_(std::min(word_bits_, device::most_slice_bits)) {}

device::Launch DeviceCounting::plan(std::size_t stretch, std::uint64_t first, std::size_t inputs,
                                    std::uint64_t first_word) const {
  const Stretch& in = session_.cast[stretch];
  const Format& written = session_.signature.result_format();
  const Probe probe = session_.cast.probe(stretch, first);
  const std::uint64_t slices_left = ((low_mask(word_bits_) - first_word) >> slice_bits_) + 1;
  // Outside the range the same two codes serve every input, as if all were inexact ones of a single gap.
  device::Launch launch{
      .inputs = static_cast<std::uint32_t>(inputs),
      .slices = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(lanes_ / inputs, 1, slices_left)),
      .slice_bits = slice_bits_,
      .first_word = first_word,
      .x = probe.x,
      .x_step = in.step,
      .offset = in.in_range() ? probe.at.remainder : 1,
      .dropped = in.in_range() ? in.dropped : 64,
      .down = probe.down,
      .gap_step = session_.cast.gap_step(stretch),
      .sign = written.has_negative_zero() ? written.encode(true, 0) : 0};
  if (const Layout* layout = session_.declared_layout(in.negative); layout != nullptr && in.inexact()) {
    launch.has_layout = true;
    launch.layout = declare(*layout, session_.reference.rule->on_magnitudes(in.negative));
  }
  return launch;
}

double DeviceCounting::run(const device::Launch& launch) {
  if (tallies_.size() < launch.lanes()) tallies_.resize(launch.lanes()), unusual_cases_.resize(launch.lanes());
  // To whoever watches the thread state this is a call like any other, but with no arrays that could be saved and run
  // again.
  Workspace::ThreadState& thread_state = session_.workspace.thread_state(0);
  thread_state.call = {};
  thread_state.evaluations += launch.cases();
  const auto start = std::chrono::steady_clock::now();
  ++thread_state.ticks;
  kernel_.count(launch, tallies_.data(), unusual_cases_.data());
  ++thread_state.ticks;
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  if (seconds < short_launch && 2 * launch.lanes() > lanes_) lanes_ = std::min(2 * lanes_, device::most_lanes);
  if (seconds > 4 * short_launch) lanes_ = std::max(lanes_ / 2, fewest_lanes);
  std::uint32_t most_ups = 0;
  for (const std::uint32_t tally : std::span(tallies_).first(launch.lanes()))
    most_ups = std::max(most_ups, tally & ~device::has_unusual_cases);
  if (most_ups > 1U << launch.slice_bits) throw KernelError("ends a device thread before it has run all its words");
  return seconds;
}

void DeviceCounting::run_within_budget(const device::Launch& launch) {
  if (launch.cases() > session_.remaining()) throw OutOfBudget{};
  run(launch);
}

void DeviceCounting::count(std::size_t stretch, std::uint64_t first, std::size_t size, DeviceCounts& counts) {
  counts.stretch = stretch;
  counts.first = first;
  counts.ups.assign(size, 0);
  counts.astray.assign(size, 0);
  for (std::size_t done = 0; done < size;) {
    const std::size_t inputs = std::min<std::size_t>(size - done, lanes_);
    for (std::uint64_t word = 0; word <= low_mask(word_bits_);) {
      const device::Launch launch = plan(stretch, first + done, inputs, word);
      run_within_budget(launch);
      collect(launch, done, counts);
      word += std::uint64_t{launch.slices} << slice_bits_;
    }
    done += inputs;
  }
}

void DeviceCounting::collect(const device::Launch& launch, std::size_t done, DeviceCounts& counts) {
  std::vector<std::pair<Probe, std::uint64_t>> unsettled;
  for (std::size_t lane = 0; lane < launch.lanes();) {
    for (std::size_t input = done; input < done + launch.inputs; ++input, ++lane) {
      counts.ups[input] += tallies_[lane] & ~device::has_unusual_cases;
      if ((tallies_[lane] & device::has_unusual_cases) == 0) continue;
      const Probe probe = session_.cast.probe(counts.stretch, counts.first + input);
      const std::optional<bool> astray = judge(probe, unusual_cases_[lane]);
      if (!astray) unsettled.emplace_back(probe, unusual_cases_[lane].first.word);
      if (astray.value_or(false)) counts.astray[input] = 1;
    }
  }
  for (const auto& [probe, word] : unsettled) {
    if (judge_each_word(probe, word)) counts.astray[probe.index - counts.first] = 1;
  }
}

std::optional<bool> DeviceCounting::judge(const Probe& probe, const device::UnusualCases& odd) {
  const Cast& cast = session_.cast;
  if (odd.swapped.seen()) ledger_.misplaced(probe, {odd.swapped.word}, odd.swapped.y);
  if (odd.missed.seen() && cast.judge(probe, odd.missed.y) == Outcome::down)
    ledger_.misplaced(probe, {odd.missed.word}, odd.missed.y);
  if (!odd.first.seen()) return false;

  const auto is_stray = [&](const device::Case& one) {
    return ledger_.see(probe, {one.word}, one.y) == Outcome::stray;
  };
  bool astray = is_stray(odd.first);
  if (odd.least.y == odd.greatest.y) return astray;
  for (const device::Case& end : {odd.least, odd.greatest}) astray = is_stray(end) || astray;
  // In the device's order every code between two NaNs is a NaN.
  const bool all_nan = cast.read(odd.least.y).kind == Class::nan && cast.read(odd.greatest.y).kind == Class::nan;
  return astray || all_nan || cast.allows_any_result(cast.of(probe)) ? std::optional(astray) : std::nullopt;
}

bool DeviceCounting::judge_each_word(const Probe& probe, std::uint64_t word) {
  device::Launch launch = plan(probe.stretch, probe.index, 1, word & ~low_mask(slice_bits_));
  launch.slices = 1U << slice_bits_;
  launch.slice_bits = 0;
  const std::uint32_t lanes = lanes_;
  run_within_budget(launch);
  // Such short lanes say nothing of how long the usual ones take.
  lanes_ = lanes;
  bool astray = false;
  for (std::size_t lane = 0; lane < launch.lanes(); ++lane) {
    if ((tallies_[lane] & device::has_unusual_cases) != 0)
      astray = judge(probe, unusual_cases_[lane]).value() || astray;
  }
  return astray;
}

double DeviceCounting::seconds_per_case(std::size_t stretch) {
  double best = std::numeric_limits<double>::infinity();
  for (double spent = 0; spent < 0.5;) {
    const device::Launch launch = plan(stretch, 0, std::min<std::uint64_t>(session_.cast[stretch].size, lanes_), 0);
    const double seconds = run(launch);
    spent += seconds;
    best = std::min(best, seconds / static_cast<double>(launch.cases()));
  }
  return best;
}

}  // namespace sraudit
