#include <sraudit/properties/exhaustive/device_enumeration.hpp>

#include <fmt/format.h>
#include <future>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/exhaustive/count_entry.hpp>
#include <sraudit/properties/exhaustive/device_counting.hpp>
#include <sraudit/properties/exhaustive/input_units.hpp>
#include <sraudit/properties/exhaustive/pass.hpp>
#include <sraudit/properties/exhaustive/pass_meaning.hpp>
#include <utility>

namespace sraudit {
namespace {

/// The same inputs of a stretch and of its mirror, as far as each has them. Either may be empty.
using Chunk = std::array<DeviceCounts, 2>;

/// The inputs of `counts` from the `done`-th on, up to `most`. Empty past their end.
std::optional<Counted> part_of(DeviceCounts& counts, std::size_t done, std::size_t most) {
  if (done >= counts.ups.size()) return std::nullopt;
  return Counted{counts.stretch,
                 counts.first + done,
                 std::min(most, counts.ups.size() - done),
                 {reinterpret_cast<std::byte*>(&counts.ups[done]), sizeof(std::uint64_t)},
                 {reinterpret_cast<std::byte*>(&counts.astray[done]), 1}};
}

/// Enters chunks in a ledger of its own. Judging an input takes a processor longer than 2^16 words take a GPU, but
/// most kernels count alike in every gap of a stretch, and a block that repeats the last one adds only to its totals.
class ChunkEntry {
 public:
  ChunkEntry(const CastSession& session, std::size_t chunk_inputs)
      : ledger(session.cast, session.reference, session.behaviours),
        cast_(session.cast),
        chunk_inputs_(chunk_inputs),
        entry_(session, ledger, chunk_inputs, observed.gap_sums) {}

  void enter(Chunk& chunk) {
    const Stretch& in = cast_[chunk[0].stretch];
    // A block is an even number of gaps, because ties to even tell one gap from the next.
    const bool can_repeat = in.whole_gaps() > 0 && shift_down(chunk_inputs_, in.dropped) >= 2;
    const std::size_t size = can_repeat ? std::size_t{2} << std::max(in.dropped, 8) : chunk_inputs_;
    for (std::size_t done = 0; done < std::max(chunk[0].ups.size(), chunk[1].ups.size()); done += size) {
      const Block block{part_of(chunk[0], done, size), part_of(chunk[1], done, size)};
      const bool repeated = can_repeat && last_[0].matches(block[0]) && last_[1].matches(block[1]);
      for (const int side : {0, 1}) {
        if (!repeated) last_[side] = enter_anew(block[side], side == 0 ? block[1] : std::nullopt, can_repeat);
        if (!repeated || !block[side]) continue;
        ledger[block[side]->stretch].counted += last_[side].counted;
        ledger[block[side]->stretch].violating += last_[side].violating;
      }
    }
  }

  Ledger ledger;
  Observations observed;

 private:
  using Block = std::array<std::optional<Counted>, 2>;

  /// One sign of a block, and what it added to its stretch's record.
  struct Entered {
    std::size_t stretch = 0;
    std::vector<std::uint64_t> ups;
    std::vector<std::uint8_t> astray;
    std::uint64_t counted = 0;
    std::uint64_t violating = 0;

    bool matches(const std::optional<Counted>& part) const {
      if (!part) return ups.empty();
      return part->stretch == stretch && part->size == ups.size() &&
             std::equal(ups.begin(), ups.end(), part->ups.as<std::uint64_t>()) &&
             std::equal(astray.begin(), astray.end(), part->astray.as<std::uint8_t>());
    }
  };

  Entered enter_anew(const std::optional<Counted>& part, const std::optional<Counted>& mirror, bool keep) {
    if (!part) return {};
    const Record& record = ledger[part->stretch];
    const auto [counted, violating] = std::pair(record.counted, record.violating);
    entry_.enter(*part, mirror);
    if (!keep) return {};
    const auto* ups = part->ups.as<std::uint64_t>();
    const auto* astray = part->astray.as<std::uint8_t>();
    return {part->stretch,
            {ups, ups + part->size},
            {astray, astray + part->size},
            record.counted - counted,
            record.violating - violating};
  }

  const Cast& cast_;
  std::size_t chunk_inputs_;
  CountEntry entry_;
  std::array<Entered, 2> last_;
};

/// A unit is one chunk, which is entered while the device counts the next.
class DeviceWorker final : public Worker {
 public:
  DeviceWorker(CastSession& session, const InputUnits& units)
      : session_(session),
        units_(units),
        strays_(session.cast, session.reference, session.behaviours),
        counting_(session, *DeviceKernel::of(session.kernel), strays_),
        entry_(session, units.length()) {}

  std::uint64_t run(Runner& /*runner*/, std::uint64_t unit) override {
    const InputRange input_range = units_[unit].front();
    const auto mirror = session_.cast[input_range.stretch].mirror;
    std::uint64_t inputs = 0;
    for (const int side : {0, 1}) {
      const std::size_t stretch = side == 0 ? input_range.stretch : mirror.value_or(input_range.stretch);
      const std::uint64_t all = side == 0 || mirror ? session_.cast[stretch].size : 0;
      const std::uint64_t size = std::min(all - std::min(input_range.first, all), input_range.size);
      touched_.insert(stretch);
      counting_.count(stretch, input_range.first, size, counted_[side]);
      inputs += size;
    }
    if (entered_.valid()) entered_.get();
    std::swap(counted_, entering_);
    entered_ = std::async(std::launch::async, [this] { entry_.enter(entering_); });
    return inputs << session_.signature.randomness.bits;
  }

  Observations take() override {
    if (entered_.valid()) entered_.get();
    entry_.observed.drain(strays_, touched_);
    entry_.observed.drain(entry_.ledger, std::exchange(touched_, {}));
    return std::exchange(entry_.observed, {});
  }

 private:
  const CastSession& session_;
  const InputUnits& units_;
  Ledger strays_;
  DeviceCounting counting_;
  ChunkEntry entry_;
  std::set<std::size_t> touched_;
  Chunk counted_;
  Chunk entering_;
  std::future<void> entered_;
};

}  // namespace

void enumerate_on_device(CastSession& session, Wide cost) {
  const int bits = session.signature.randomness.bits;
  // About 2^38 cases, which take a GPU a tenth of a second.
  const std::uint64_t length =
      std::clamp<std::uint64_t>(shift_down(std::uint64_t{1} << 37, bits), 1, device::most_lanes);
  const InputUnits units(session, length, false);
  const Pass pass{.name = "enumeration",
                  .units = units.size(),
                  .cases = session.input_count() << bits,
                  .cost = cost,
                  .make_worker = [&] { return std::make_unique<DeviceWorker>(session, units); },
                  .describe = [&](Digest& digest) { add_units(digest, units), add_behaviours(digest, session); },
                  .most_threads = 1};
  enter_enumerated(session, run_pass(session, pass), length);
}

std::string time_on_device(CastSession& session, Wide cost) {
  const DeviceKernel& kernel = *DeviceKernel::of(session.kernel);
  const double each =
      DeviceCounting(session, kernel, session.ledger).seconds_per_case(session.home.value_or(session.scope.front()));
  return fmt::format("{} on the {}", duration_text(each * static_cast<double>(cost)), kernel.hardware());
}

}  // namespace sraudit
