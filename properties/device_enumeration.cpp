#include <sraudit/properties/device_enumeration.hpp>

#include <fmt/format.h>
#include <future>
#include <sraudit/properties/count_entry.hpp>
#include <sraudit/properties/device_counting.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit {
namespace {

constexpr std::size_t chunk_inputs = device::most_lanes;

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
  explicit ChunkEntry(const Session& session)
      : ledger(session.cast, session.reference, session.behaviours), cast_(session.cast), entry_(session, ledger) {}

  void enter(Chunk& chunk) {
    const Stretch& in = cast_[chunk[0].stretch];
    // A block is an even number of gaps, because ties to even tell one gap from the next.
    const bool can_repeat = in.whole_gaps() > 0 && shift_down(chunk_inputs, in.dropped) >= 2;
    const std::size_t size = can_repeat ? std::size_t{2} << std::max(in.dropped, 8) : chunk_inputs;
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
  CountEntry entry_;
  std::array<Entered, 2> last_;
};

}  // namespace

void enumerate_on_device(Session& session, Wide cost) {
  if (cost > session.remaining()) throw OutOfBudget{};
  session.workspace.progress().planned = session.evaluations() + static_cast<std::uint64_t>(cost);
  const Cast& cast = session.cast;
  DeviceCounting counting(session, *DeviceKernel::of(session.kernel));
  ChunkEntry entry(session);
  // One chunk is entered while the device counts the next.
  Chunk counted;
  Chunk entering;
  std::future<void> entered;
  for (const std::size_t stretch : session.scope) {
    const Stretch& in = cast[stretch];
    if (in.mirror && in.negative) continue;
    const std::array sizes{in.size, in.mirror ? cast[*in.mirror].size : 0};
    for (std::uint64_t first = 0; first < std::ranges::max(sizes); first += chunk_inputs) {
      for (const int side : {0, 1}) {
        const std::uint64_t size = std::min<std::uint64_t>(sizes[side] - std::min(first, sizes[side]), chunk_inputs);
        counting.count(side == 0 ? stretch : in.mirror.value_or(stretch), first, size, counted[side]);
      }
      if (entered.valid()) entered.get();
      std::swap(counted, entering);
      entered = std::async(std::launch::async, [&] { entry.enter(entering); });
    }
  }
  if (entered.valid()) entered.get();
  session.ledger.merge(entry.ledger);
}

std::string time_on_device(Session& session, Wide cost) {
  const DeviceKernel& kernel = *DeviceKernel::of(session.kernel);
  const double each = DeviceCounting(session, kernel).seconds_per_case(session.home.value_or(session.scope.front()));
  return fmt::format("{} on the {}", duration_text(each * static_cast<double>(cost)), kernel.hardware());
}

}  // namespace sraudit
