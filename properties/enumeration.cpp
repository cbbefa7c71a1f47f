#include <sraudit/properties/enumeration.hpp>

#include <sraudit/properties/count_entry.hpp>
#include <sraudit/properties/device_enumeration.hpp>
#include <sraudit/properties/pass.hpp>
#include <sraudit/properties/scratch.hpp>
#include <sraudit/properties/simd.hpp>
#include <utility>

// A block holds many inputs side by side. It is run once for each word, and a counter for each lane adds up the words
// that go up.
namespace sraudit {
namespace {

constexpr std::size_t block = 2048;

/// The same inputs of a stretch and of its mirror, as far as each has them.
struct Strand {
  std::size_t stretch;
  std::uint64_t first;
  std::uint64_t size;
};

/// Work for one thread. A gap is never split between two of them, so that its mean can be added up.
using Unit = std::vector<Strand>;

/// Consecutive inputs of one stretch, and where they lie in the block.
struct Piece {
  std::size_t stretch;
  std::uint64_t first;
  std::size_t size;
  std::size_t lane;
};

std::vector<Unit> units_of(const Session& session) {
  const Cast& cast = session.cast;
  // About 2^24 evaluations, but enough inputs to fill a block.
  const std::uint64_t target =
      std::max<std::uint64_t>(block / 2, shift_down(std::uint64_t{1} << 23, session.signature.randomness.bits));
  std::vector<Unit> units(1);
  std::uint64_t filled = 0;
  for (const std::size_t stretch : session.scope) {
    const Stretch& in = cast[stretch];
    if (in.mirror && in.negative) continue;
    const std::uint64_t size = std::max(in.size, in.mirror ? cast[*in.mirror].size : 0);
    const std::uint64_t step = std::max(target, in.floor > 0 && in.dropped < 64 ? std::uint64_t{1} << in.dropped : 0);
    for (std::uint64_t first = 0; first < size; first += step) {
      if (filled >= target) units.emplace_back(), filled = 0;
      units.back().push_back({stretch, first, std::min(step, size - first)});
      filled += units.back().back().size;
    }
  }
  return units;
}

/// Calls visit(pieces, lanes) for each block of a unit. A piece that has a mirror is followed by it.
template <class Visit>
void each_block(const Cast& cast, const Unit& unit, Visit visit) {
  std::vector<Piece> pieces;
  std::size_t lanes = 0;
  for (const Strand& strand : unit) {
    const auto mirror = cast[strand.stretch].mirror;
    const std::size_t copies = mirror ? 2 : 1;
    for (std::uint64_t first = strand.first, end = first + strand.size; first < end;) {
      const std::uint64_t size = std::min<std::uint64_t>(end - first, block / copies);
      if (lanes + copies * size > block) visit(pieces, lanes), pieces.clear(), lanes = 0;
      for (const auto stretch : {std::optional(strand.stretch), mirror}) {
        if (!stretch || first >= cast[*stretch].size) continue;
        pieces.push_back({*stretch, first, std::min(size, cast[*stretch].size - first), lanes});
        lanes += pieces.back().size;
      }
      first += size;
    }
  }
  if (lanes > 0) visit(pieces, lanes);
}

/// A counter for each lane, as narrow as a result while it is being added to.
class Counters {
 public:
  explicit Counters(int width) : narrow_(width, block), wide_(block) {}

  Column narrow() { return narrow_.column(); }

  void clear(std::size_t lanes) {
    simd::fill(narrow(), lanes, 0);
    lanes_ = lanes;
    additions_ = 0;
    widened_ = false;
  }

  /// Must follow each addition to the narrow counters.
  void added() {
    if (++additions_ == low_mask(8 * narrow().width)) widen();
  }

  /// The totals, after the last addition.
  Column totals() {
    if (!widened_) return narrow();
    if (additions_ > 0) widen();
    return {reinterpret_cast<std::byte*>(wide_.data()), sizeof(std::uint64_t)};
  }

 private:
  void widen() {
    if (!widened_) std::fill_n(wide_.begin(), lanes_, 0);
    with_width(narrow().width, [&]<class T>(T) {
      std::transform(wide_.data(), wide_.data() + lanes_, narrow().as<T>(), wide_.data(), std::plus());
    });
    clear(lanes_);
    widened_ = true;
  }

  Scratch narrow_;
  std::vector<std::uint64_t> wide_;
  std::size_t lanes_ = 0;
  std::uint64_t additions_ = 0;
  bool widened_ = false;
};

/// One thread's arrays and ledger.
class Enumerator {
 public:
  explicit Enumerator(const Session& session)
      : ledger(session.cast, session.reference, session.behaviours),
        session_(session),
        cast_(session.cast),
        word_bits_(session.signature.randomness.bits),
        has_layout_(session.declared_layout(false) != nullptr),
        width_(session.signature.result_format().bytes()),
        down_(width_, block),
        up_(width_, block),
        ups_(width_),
        entry_(session, ledger) {}

  void run(Runner& runner, const std::vector<Piece>& pieces, std::size_t lanes) {
    Call call = runner.prepare(Runner::padded(lanes));
    const Column words = call.words;
    for (const Piece& piece : pieces) load(call, piece);
    simd::fill(call.x().from(static_cast<std::ptrdiff_t>(lanes)), call.size - lanes, call.x().get(0));
    ups_.clear(lanes);
    if (std::exchange(any_astray_, false)) astray_.fill(0);
    for (std::uint64_t turn = 0;; ++turn) {
      call.words = words_for(words, turn);
      runner.run(call);
      if (!simd::tally(call.y(), up_.column(), down_.column(), ups_.narrow(), lanes)) look_closer(call, pieces);
      ups_.added();
      if (has_layout_) compare_layout(call, pieces, turn);
      if (turn == low_mask(word_bits_)) break;
    }
    const auto counted = [&, totals = ups_.totals()](const Piece& piece) {
      const Column astray = any_astray_ ? Column{reinterpret_cast<std::byte*>(&astray_[piece.lane]), 1} : Column{};
      return Counted{piece.stretch, piece.first, piece.size, totals.from(static_cast<std::ptrdiff_t>(piece.lane)),
                     astray};
    };
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const bool mirrored = i + 1 < pieces.size() && cast_[pieces[i].stretch].mirror == pieces[i + 1].stretch &&
                            pieces[i].first == pieces[i + 1].first;
      entry_.enter(counted(pieces[i]), mirrored ? std::optional(counted(pieces[i + 1])) : std::nullopt);
    }
  }

  Ledger ledger;

 private:
  /// In turn t, lane i gets the word t + i / 16, modulo 2^N. So the next turn's words are already there, one cache
  /// line further on. A declared layout is compared a run at a time, which needs one word for all lanes.
  Column words_for(Column words, std::uint64_t turn) {
    constexpr std::size_t line = 16;
    constexpr std::uint64_t window = 256;
    if (has_layout_) {
      simd::fill(words, block, turn);
      return words;
    }
    if (const std::uint64_t first = turn - turn % window; first != first_word_) {
      first_word_ = first;
      for (std::size_t i = 0; i < window + block / line; ++i) {
        simd::fill(words.from(static_cast<std::ptrdiff_t>(i * line)), line, (first + i) & low_mask(word_bits_));
      }
    }
    return words.from(static_cast<std::ptrdiff_t>(turn % window * line));
  }

  void load(const Call& call, const Piece& piece) {
    const Stretch& in = cast_[piece.stretch];
    simd::fill(call.x().from(static_cast<std::ptrdiff_t>(piece.lane)), piece.size, in.code(piece.first), in.step);
    for (std::size_t done = 0, size = 0; done < piece.size; done += size) {
      size = gap_run(in, piece.first + done, piece.size - done);
      const auto lane = static_cast<std::ptrdiff_t>(piece.lane + done);
      const Probe last = cast_.probe(piece.stretch, piece.first + done + size - 1);
      simd::fill(down_.column().from(lane), size, last.down);
      simd::fill(up_.column().from(lane), size, last.up);
      if (in.in_range() && in.position(piece.first + done).remainder == 0) up_.column().set(lane, last.down);
    }
  }

  /// Judges the results that were neither of a lane's two codes.
  void look_closer(const Call& call, const std::vector<Piece>& pieces) {
    for (const Piece& piece : pieces) {
      const bool in_range = cast_[piece.stretch].in_range();
      for (std::size_t lane = piece.lane; lane < piece.lane + piece.size; ++lane) {
        const Code y = call.y().get(lane);
        if (y == down_.column().get(lane) || y == up_.column().get(lane)) continue;
        const Outcome outcome =
            ledger.see(cast_.probe(piece.stretch, piece.first + lane - piece.lane), {call.words.get(lane)}, y);
        if (outcome == Outcome::stray && in_range) astray_[lane] = 1, any_astray_ = true;
        if (in_range) {
          // It is the other zero, and the lane is likely to give it again.
          if (outcome == Outcome::down && down_.column().get(lane) != up_.column().get(lane))
            down_.column().set(lane, y);
          continue;
        }
        // Outside the range counts are of no use, so the counted code can be whatever these lanes give.
        const auto next = static_cast<std::ptrdiff_t>(lane);
        const std::size_t same = simd::run_length(call.y().from(next), piece.lane + piece.size - lane);
        simd::fill(up_.column().from(next), same, y);
        lane += same - 1;
      }
    }
  }

  /// Under a declared layout, one word goes down up to a threshold in each gap, and up from there.
  void compare_layout(const Call& call, const std::vector<Piece>& pieces, std::uint64_t word) {
    for (const Piece& piece : pieces) {
      const Stretch& in = cast_[piece.stretch];
      if (!in.inexact()) continue;
      const Layout& layout = *session_.declared_layout(in.negative);
      const FiniteRule rule = session_.reference.rule->on_magnitudes(in.negative);
      const std::uint64_t r = layout.integer(word);
      for (std::size_t done = 0, size = 0; done < piece.size; done += size) {
        // A run of equal results is right if both of its ends are.
        const std::size_t lane = piece.lane + done;
        size = simd::run_length(call.y().from(static_cast<std::ptrdiff_t>(lane)),
                                gap_run(in, piece.first + done, piece.size - done));
        const Code y = call.y().get(lane);
        for (const std::size_t end : {std::size_t{0}, size - 1}) {
          const std::uint64_t index = piece.first + done + end;
          const bool up = rule.count(in.position(index)) + r > layout.largest();
          if (y == (up ? up_ : down_).column().get(lane + end)) continue;
          const Probe probe = cast_.probe(piece.stretch, index);
          if (cast_.judge(probe, y) == (up ? Outcome::down : Outcome::up)) ledger.misplaced(probe, {word}, y);
        }
      }
    }
  }

  const Session& session_;
  const Cast& cast_;
  int word_bits_;
  bool has_layout_;
  int width_;
  Scratch down_;
  Scratch up_;
  Counters ups_;
  /// The turn for which the array of words was last filled.
  std::optional<std::uint64_t> first_word_;
  /// The lanes within the range that gave a stray result.
  std::array<std::uint8_t, block> astray_{};
  bool any_astray_ = false;
  CountEntry entry_;
};

}  // namespace

Wide enumeration_cost(const Session& session) {
  // Only a block that holds the end of a stretch is padded.
  Wide lanes = 0;
  for (const std::size_t stretch : session.scope) lanes += session.cast[stretch].size;
  const int bits = session.signature.randomness.bits;
  if (lanes > Wide{1} << 20)
    return (lanes + Wide{Runner::vector_length} * session.scope.size()) << std::min(bits, lanes >> 62 == 0 ? 64 : 62);
  lanes = 0;
  for (const Unit& unit : units_of(session)) {
    each_block(session.cast, unit, [&](const std::vector<Piece>&, std::size_t used) { lanes += Runner::padded(used); });
  }
  return lanes << bits;
}

void enumerate(Session& session) {
  if (DeviceKernel::of(session.kernel) != nullptr) return enumerate_on_device(session, enumeration_cost(session));
  const std::vector<Unit> units = units_of(session);
  std::vector<std::unique_ptr<Enumerator>> enumerators(session.threads);
  in_parallel(session, units.size(), enumeration_cost(session), [&](Runner& runner, int worker, std::size_t unit) {
    if (!enumerators[worker]) enumerators[worker] = std::make_unique<Enumerator>(session);
    each_block(session.cast, units[unit], [&](const std::vector<Piece>& pieces, std::size_t lanes) {
      enumerators[worker]->run(runner, pieces, lanes);
    });
  });
  for (const auto& enumerator : enumerators) {
    if (enumerator) session.ledger.merge(enumerator->ledger);
  }
}

}  // namespace sraudit
