#include <sraudit/properties/calls/guarded_call.hpp>

#include <fmt/format.h>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

constexpr std::ptrdiff_t canary_bytes = 2048;
constexpr std::uint8_t canary = 0xc7;
/// No input has all three as neighbors, so an element that shows each in turn was never written.
constexpr std::array<Code, 3> poisons{Session::poison, ~Session::poison, 0x3333333333333333};

Column bytes_at(std::byte* data) { return {data, 1}; }

/// The canaries before and after an array.
std::array<Column, 2> canaries_of(Column column, std::size_t size) {
  return {bytes_at(column.data - canary_bytes), bytes_at(column.data + size * column.width)};
}

bool is_intact(Column canaries) { return simd::count(canaries, canary_bytes, canary) == canary_bytes; }

}  // namespace

Guard::Seen Guard::watch(const SavedCall& saved) {
  const std::size_t size = saved.x.size();
  Seen seen{std::vector<Code>(size)};
  std::vector<bool> unwritten(size, true);
  // The kernel's own writes must show, so nothing is restored here.
  Runner runner(session_.kernel, session_.workspace, 0);
  for (const Code poison : poisons) {
    const Call call = runner.restore(saved, size);
    std::vector inputs{std::pair(call.x(), &saved.x), std::pair(call.words, &saved.words)};
    for (std::size_t i = 0; i < saved.operands.size() && !saved.operands[i].empty(); ++i)
      inputs.emplace_back(call.operands[i + 1], &saved.operands[i]);
    const auto fence = [&](Column column) {
      for (const Column canaries : canaries_of(column, size)) simd::fill(canaries, canary_bytes, canary);
    };
    for (const auto& input : inputs) fence(input.first);
    fence(call.y());
    simd::fill(call.y(), size, poison);
    session_.run(call, runner);

    const auto [before, after] = canaries_of(call.y(), size);
    if (!is_intact(before)) seen.memory_faults.emplace(MemoryFault::before_start, 0);
    if (!is_intact(after)) seen.memory_faults.emplace(MemoryFault::past_end, 0);
    for (const auto& [column, values] : inputs) {
      if (!std::ranges::all_of(canaries_of(column, size), is_intact))
        seen.memory_faults.emplace(MemoryFault::changes_input, 0);
      column.read({seen.y.data(), values->size()});
      const auto changed = std::ranges::mismatch(*values, seen.y).in1;
      if (changed != values->end()) seen.memory_faults.emplace(MemoryFault::changes_input, changed - values->begin());
    }
    call.y().read(seen.y);
    if (simd::count(call.y(), size, poison) == 0) return seen;
    bool any = false;
    for (std::size_t i = 0; i < size; ++i)
      any = (unwritten[i] = unwritten[i] && seen.y[i] == (poison & low_mask(8 * call.y().width))) || any;
    if (!any) return seen;
  }
  seen.memory_faults.emplace(MemoryFault::unwritten, std::ranges::find(unwritten, true) - unwritten.begin());
  return seen;
}

std::optional<std::vector<Code>> Guard::run(const SavedCall& saved) {
  Seen seen = watch(saved);
  for (const auto& [memory_fault, where] : seen.memory_faults) {
    if (reported_.insert(memory_fault).second) report(memory_fault, saved, where);
  }
  if (seen.memory_faults.contains(MemoryFault::changes_input)) session_.runner.protect_inputs();
  return seen.memory_faults.contains(MemoryFault::unwritten) ? std::nullopt : std::optional(std::move(seen.y));
}

void Guard::report(MemoryFault memory_fault, const SavedCall& saved, std::size_t where) {
  // Halve the call for as long as one half still does it.
  SavedCall simplest = saved;
  for (bool shrunk = true; shrunk && simplest.x.size() > 1;) {
    shrunk = false;
    const std::size_t half = simplest.x.size() / 2;
    for (const SavedCall& part : {simplest.slice(0, half), simplest.slice(half, simplest.x.size() - half)}) {
      const Seen seen = watch(part);
      if (!seen.memory_faults.contains(memory_fault)) continue;
      simplest = part, where = seen.memory_faults.at(memory_fault), shrunk = true;
      break;
    }
  }

  const std::array what{"writes past the end of its results", "writes before the start of its results",
                        "writes to its inputs", "leaves a result unwritten"};
  const bool about_width = memory_fault == MemoryFault::past_end || memory_fault == MemoryFault::unwritten;
  const int width = session_.signature.result_format().bytes();
  Finding finding{
      .message = fmt::format("the kernel {}", what.at(static_cast<std::size_t>(memory_fault))),
      .expected =
          fmt::format("exactly {} result(s) of {} byte(s) each, and nothing else changed", simplest.x.size(), width),
      .observed = fmt::format("in a call of {} element(s)", simplest.x.size()),
      .fix = about_width ? "check the loop's bounds, and that --to, --output and --scalar describe the function" : "",
      .replay = session_.options.command};
  if (memory_fault == MemoryFault::changes_input) {
    finding.expected = "the inputs and their words are left as they were";
    finding.fix = "work on a copy; if the kernel is meant to round in place, audit a wrapper that copies its input";
    finding.traceback = session_.kernel.traceback_of_write();
  }
  if (!simplest.x.empty()) {
    const Probe probe = session_.cast.probe_of(simplest.x[where]);
    finding.witness = witness_of(session_, probe, {simplest.words.empty() ? 0 : simplest.words[where], simplest.seed});
    finding.witness->index = where;
    finding.witness->length = simplest.x.size();
    finding.observed += fmt::format(", with {} at index {}", name_input(session_, probe), where);
  }
  session_.status(CheckId::batch).findings.push_back(std::move(finding));
}

}  // namespace sraudit
