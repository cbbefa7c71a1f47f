#include <sraudit/properties/calls/guard.hpp>

#include <fmt/format.h>
#include <cstring>
#include <numeric>
#include <sraudit/properties/contract/cast.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

constexpr std::ptrdiff_t canary_bytes = 2048;
constexpr std::uint8_t canary = 0xc7;

/// No input has all three as neighbors, so an entry that shows each in turn was never written.
constexpr std::array<Code, 3> poisons{poison, ~poison, 0x3333333333333333};

/// One array of a call.
struct Fenced {
  Fenced(const Array& array, const Call& call) : column(array.of(call)), length(array.length(call)) {
    for (const Column side : sides()) simd::fill(side, canary_bytes, canary);
  }

  std::span<std::byte> bytes() const { return {column.data, length * column.width}; }
  std::array<Column, 2> sides() const { return {{{column.data + bytes().size(), 1}, {column.data - canary_bytes, 1}}}; }
  bool is_damaged(MemoryFault::Kind side) const {
    return simd::count(sides().at(side), canary_bytes, canary) != canary_bytes;
  }

  Column column;
  std::size_t length;
};

}  // namespace

Guard::Guard(const Signature& signature)
    : inputs_(inputs_of(signature)),
      results_(outputs_of(signature)),
      is_quantiser_(signature.shape.op >= Op::quantise) {}

Guard::Faults Guard::watch(const std::function<Call()>& prepare, const std::function<void(const Call&)>& run) const {
  Faults faults;
  // For each result, the entries that have shown every poison so far.
  std::vector<std::vector<std::size_t>> untouched(results_.size());
  for (const Code shown : poisons) {
    const Call call = prepare();
    std::vector<std::pair<Fenced, std::vector<std::byte>>> inputs;
    for (const Array& array : inputs_) {
      const Fenced input(array, call);
      inputs.emplace_back(input, std::vector(input.bytes().begin(), input.bytes().end()));
    }
    std::vector<Fenced> results;
    for (const Array& array : results_) simd::fill(results.emplace_back(array, call).column, array.length(call), shown);
    run(call);

    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto& [input, before] = inputs[i];
      const bool is_changed = !before.empty() && std::memcmp(before.data(), input.column.data, before.size()) != 0;
      const std::size_t byte = is_changed ? std::ranges::mismatch(before, input.bytes()).in1 - before.begin() : 0;
      if (is_changed)
        faults.emplace(MemoryFault{MemoryFault::changes_input, inputs_[i].port.name}, byte / input.column.width);
      for (const MemoryFault::Kind side : {MemoryFault::past_end, MemoryFault::before_start}) {
        if (input.is_damaged(side)) faults.emplace(MemoryFault{side, inputs_[i].port.name}, 0);
      }
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Fenced& result = results[i];
      for (const MemoryFault::Kind side : {MemoryFault::past_end, MemoryFault::before_start}) {
        if (result.is_damaged(side)) faults.emplace(MemoryFault{side, results_[i].port.name}, 0);
      }
      if (shown == poison && simd::count(result.column, result.length, shown) > 0) {
        untouched[i].resize(result.length);
        std::iota(untouched[i].begin(), untouched[i].end(), 0);
      }
      const Code code = shown & low_mask(8 * result.column.width);
      std::erase_if(untouched[i], [&](std::size_t entry) { return result.column.get(entry) != code; });
    }
    if (std::ranges::all_of(untouched, &std::vector<std::size_t>::empty)) break;
  }
  for (std::size_t i = 0; i < untouched.size(); ++i) {
    if (!untouched[i].empty()) faults[{MemoryFault::unwritten, results_[i].port.name}] = untouched[i].front();
  }
  return faults;
}

bool Guard::has(const Faults& faults, MemoryFault::Kind kind) {
  return std::ranges::any_of(faults, [&](const auto& fault) { return fault.first.kind == kind; });
}

Finding Guard::finding(const MemoryFault& fault, std::size_t size) const {
  // A quantiser has several results, so its arrays are named.
  const auto name = [&](const std::string& named, const char* plain) { return is_quantiser_ ? named : plain; };
  const std::string results = fault.array == "y" ? name(fault.array, "its results") : fault.array;
  const std::array<std::pair<Cause, std::string>, 4> what{
      {{Cause("writes-outside"), "writes past the end of " + results},
       {Cause("writes-outside"), "writes before the start of " + results},
       {Cause("writes-inputs"), "writes to " + name("its input " + fault.array, "its inputs")},
       {Cause("unwritten"), "leaves " + name("some of " + fault.array, "a result") + " unwritten"}}};
  const auto& [cause, does] = what.at(fault.kind);
  const bool is_input = fault.kind == MemoryFault::changes_input;
  return {.cause = cause,
          .message = "the kernel " + does,
          .expected = is_input ? "the inputs and their words are left as they were"
                               : fmt::format("exactly {} result(s) of {} byte(s) each, and nothing else changed", size,
                                             results_.front().width()),
          .observed = fmt::format("in a call of {} element(s)", size),
          .fix = is_input ? "work on a copy"
                          : fmt::format("check the loop's bounds, and that --to, {} describe the function",
                                        name("--block, --pack and --output", "--output and --scalar")),
          .accept = is_input ? "--in-place" : ""};
}

void run_between_poison(Prober& prober, const Call& call) {
  const Fenced results(outputs_of(prober.signature).front(), call);
  simd::fill(call.y(), call.size, poison);
  prober.run(call);
  for (const MemoryFault::Kind side : {MemoryFault::past_end, MemoryFault::before_start}) {
    if (results.is_damaged(side) && !prober.card[CheckId::batch].failed())
      prober.card.add(CheckId::batch, Guard(prober.signature).finding({side, "y"}, call.size));
  }
}

}  // namespace sraudit
