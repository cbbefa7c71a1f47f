// A quantiser must fill each of its results, and write nothing else.
#include <fmt/format.h>
#include <cstring>
#include <sraudit/properties/quantiser/checks/checks.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit::quantiser {
namespace {

constexpr std::size_t canary_bytes = 2048;

/// One array of a call, with the memory on both sides.
struct Watched {
  std::string name;
  Column column;
  std::size_t length;
  bool is_result;

  std::size_t bytes() const { return length * column.width; }
  std::vector<std::byte> copy() const { return {column.data - canary_bytes, column.data + bytes() + canary_bytes}; }
};

struct MemoryFault {
  enum Kind { unwritten, before_start, past_end, changes_input };

  Kind kind;
  std::string array;

  /// Completes "the kernel ...".
  std::string text() const {
    if (kind == unwritten) return fmt::format("leaves some of {} unwritten", array);
    return (kind == before_start ? "writes before the start of "
            : kind == past_end   ? "writes past the end of "
                                 : "writes to its input ") +
           array;
  }

  auto operator<=>(const MemoryFault&) const = default;
};

std::vector<Watched> arrays_of(const Call& call, const Shape& shape) {
  std::vector<Watched> arrays{{"x", call.x(), call.size, false}, {"y", call.y(), call.size, true}};
  if (call.words.width != 0) arrays.push_back({"bits", call.words, call.size, false});
  for (std::size_t i = 0; i < shape.operands.size(); ++i)
    arrays.push_back({shape.operands[i].name, call.operands.at(i + 1), shape.operands[i].length(call.size), false});
  for (std::size_t i = 0; i < shape.results.size(); ++i)
    arrays.push_back({shape.results[i].name, call.results.at(i + 1), shape.results[i].length(call.size), true});
  return arrays;
}

/// What the kernel did wrong in calls of that size.
std::set<MemoryFault> memory_faults_in(const BlockProber& prober, std::size_t size, std::size_t shift) {
  const Setting setting = prober.pin ? Setting{0, prober.pin->setting.scale} : Setting{};
  std::set<MemoryFault> memory_faults;
  std::map<std::string, std::vector<bool>> unwritten;
  // An entry that shows each of them in turn was never written.
  for (const Code poison : {Session::poison, ~Session::poison, Code{0x3333333333333333}}) {
    Call call = prober.calls.prepare(size, setting, 0, shift);
    for (std::size_t i = 0; i < call.size; ++i)
      call.x().set(i,
                   code_toward_zero(prober.from(), static_cast<Real>(i % 61 + 1) * (i / 61 % 2 == 0 ? 0.043L : -0.7L)));
    prober.session.randomize(call);
    const std::vector<Watched> arrays = arrays_of(call, prober.calls.signature.shape);
    std::vector<std::vector<std::byte>> before;
    for (const Watched& array : arrays) {
      for (std::byte* canaries : {array.column.data - canary_bytes, array.column.data + array.bytes()})
        std::memset(canaries, static_cast<int>(~poison & 0xff), canary_bytes);
      if (array.is_result) simd::fill(array.column, array.length, poison);
      before.push_back(array.copy());
    }
    Calls::pay(prober.session, call);
    prober.calls.run(call);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const Watched& array = arrays[i];
      const std::vector<std::byte> after = array.copy();
      const auto changed = [&](std::size_t first, std::size_t count) {
        return std::memcmp(before[i].data() + first, after.data() + first, count) != 0;
      };
      if (changed(0, canary_bytes)) memory_faults.insert({MemoryFault::before_start, array.name});
      if (changed(canary_bytes + array.bytes(), canary_bytes))
        memory_faults.insert({MemoryFault::past_end, array.name});
      if (!array.is_result && changed(canary_bytes, array.bytes()))
        memory_faults.insert({MemoryFault::changes_input, array.name});
      std::vector<bool>& untouched = unwritten.try_emplace(array.name, array.length, array.is_result).first->second;
      for (std::size_t entry = 0; entry < array.length; ++entry)
        untouched[entry] = untouched[entry] && !changed(canary_bytes + entry * array.column.width, array.column.width);
    }
  }
  for (const auto& [name, untouched] : unwritten) {
    if (std::ranges::count(untouched, true) > 0) memory_faults.insert({MemoryFault::unwritten, name});
  }
  return memory_faults;
}

}  // namespace

bool test_arrays(const BlockProber& prober, BlockVerdicts& verdicts) {
  std::set<MemoryFault> reported;
  const std::size_t granule = prober.calls.scheme.granule();
  for (const std::size_t count : {1, 2, 3, 4, 5, 7, 9, 17, 33, 64, 129, 257}) {
    if (count > 4 && count * granule > std::size_t{1} << 14) break;
    for (const MemoryFault& memory_fault : memory_faults_in(prober, count * granule, count == 64 ? 1 : 0)) {
      if (!reported.insert(memory_fault).second) continue;
      const bool is_input = memory_fault.kind == MemoryFault::changes_input;
      verdicts.add(
          CheckId::batch,
          {.message = "the kernel " + memory_fault.text(),
           .expected = "every entry of every result is written, and nothing else is",
           .observed = fmt::format("in a call of {} element(s)", count * granule),
           .fix = is_input
                      ? "work on a copy; if the kernel is meant to scale in place, audit a wrapper that copies"
                      : "check the loop's bounds, and that --to, --block, --pack and --output describe the function",
           .replay = prober.session.options.command});
      verdicts.preferred.insert(CheckId::batch);
    }
  }
  return std::ranges::count(reported, MemoryFault::unwritten, &MemoryFault::kind) == 0;
}

}  // namespace sraudit::quantiser
