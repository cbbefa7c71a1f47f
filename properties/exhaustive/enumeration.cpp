#include <sraudit/properties/exhaustive/enumeration.hpp>

#include <sraudit/properties/exhaustive/count_entry.hpp>
#include <sraudit/properties/exhaustive/device_enumeration.hpp>
#include <sraudit/properties/exhaustive/input_units.hpp>
#include <sraudit/properties/exhaustive/pass.hpp>
#include <sraudit/properties/exhaustive/pass_meaning.hpp>
#include <sraudit/properties/run/scratch.hpp>
#include <sraudit/properties/run/simd.hpp>
#include <utility>

// A block holds many inputs side by side. It is run once for each word, and a counter for each lane adds up the words
// that go up.
namespace sraudit {
namespace {

constexpr std::size_t block = 2048;
/// This many lanes in a row, a cache line of words, get the same one.
constexpr std::size_t line = 16;

/// Consecutive inputs of one stretch, and where they lie in the block.
struct Piece {
  std::size_t stretch;
  std::uint64_t first;
  std::size_t size;
  std::size_t lane;
};

/// A unit is some inputs with a slice of their words: about 2^22 evaluations, but enough inputs to fill a block.
struct Plan {
  static constexpr int block_word_bits = 11;

  explicit Plan(const CastSession& session)
      : word_bits(session.signature.randomness.bits),
        // The counts of sliced inputs are held until the pass ends, so there must be few.
        slice_bits(session.input_count() <= Wide{1} << 20 ? std::min(word_bits, block_word_bits) : word_bits),
        inputs(session, block / 2 << std::max(block_word_bits - word_bits, 0), true) {}

  std::uint64_t units() const { return inputs.size() << (word_bits - slice_bits); }
  std::vector<InputRange> input_ranges(std::uint64_t unit) const { return inputs[unit >> (word_bits - slice_bits)]; }
  std::uint64_t first_word(std::uint64_t unit) const { return unit << slice_bits & low_mask(word_bits); }

  void describe(Digest& digest) const {
    digest.add(block, line, slice_bits, first_word(1), first_word(units() - 1));
    add_units(digest, inputs);
  }

  int word_bits;
  int slice_bits;
  InputUnits inputs;
};

/// Calls visit(pieces, lanes) for each block of a unit. A piece that has a mirror is followed by it.
template <class Visit>
void each_block(const Cast& cast, const std::vector<InputRange>& input_ranges, Visit visit) {
  std::vector<Piece> pieces;
  std::size_t lanes = 0;
  for (const InputRange& input_range : input_ranges) {
    const auto mirror = cast[input_range.stretch].mirror;
    const std::size_t copies = mirror ? 2 : 1;
    for (std::uint64_t first = input_range.first, end = first + input_range.size; first < end;) {
      const std::uint64_t size = std::min<std::uint64_t>(end - first, block / copies);
      if (lanes + copies * size > block) visit(pieces, lanes), pieces.clear(), lanes = 0;
      for (const auto stretch : {std::optional(input_range.stretch), mirror}) {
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

/// The threshold of each lane under a declared layout. With them one pass over a call shows that all its results are
/// right, and the search for those that are not can be skipped.
class Thresholds {
 public:
  explicit Thresholds(const CastSession& session)
      : session_(session), bits_(session.declared_layout(false)->bits()), limits_(bits_ > 16 ? 4 : 2, block) {}

  void load(const std::vector<Piece>& pieces) {
    spans_.clear();
    for (const Piece& piece : pieces) {
      const Stretch& in = session_.cast[piece.stretch];
      if (!in.inexact() || bits_ > 32) continue;
      for (std::size_t done = 0, size = 0; done < piece.size; done += size) {
        size = gap_run(in, piece.first + done, piece.size - done);
        fill(in, piece.first + done, size, piece.lane + done);
      }
      const Layout* layout = session_.declared_layout(in.negative);
      if (spans_.empty() || spans_.back().end != piece.lane || *spans_.back().layout != *layout)
        spans_.push_back({layout, piece.lane});
      spans_.back().end = piece.lane + piece.size;
    }
  }

  /// False when some result may be wrong.
  bool are_followed(Column y, Column up, Column down, std::uint64_t word) {
    return bits_ <= 32 && std::ranges::all_of(spans_, [&](const Span& span) {
             const std::uint64_t r = span.layout->integer(word);
             const auto first = static_cast<std::ptrdiff_t>(span.first);
             // No limit can say that 0 goes up too.
             return r != 0 && simd::all_chosen(y.from(first), up.from(first), down.from(first),
                                               limits_.column().from(first), r, span.end - span.first);
           });
  }

 private:
  struct Span {
    const Layout* layout;
    std::size_t first;
    std::size_t end = 0;
  };

  /// Counts only rise within a gap, so inputs between two with one count have it too.
  void fill(const Stretch& in, std::uint64_t index, std::size_t size, std::size_t lane) {
    const FiniteRule rule = session_.reference.rule->on_magnitudes(in.negative);
    const Wide count = rule.count(in.position(index));
    if (size > 1 && rule.count(in.position(index + size - 1)) != count) {
      fill(in, index, size / 2, lane);
      fill(in, index + size / 2, size - size / 2, lane + size / 2);
      return;
    }
    simd::fill(limits_.column().from(static_cast<std::ptrdiff_t>(lane)), size,
               low_mask(bits_) - static_cast<std::uint64_t>(std::min<Wide>(count, low_mask(bits_))));
  }

  const CastSession& session_;
  int bits_;
  /// The greatest integer that goes down.
  Scratch limits_;
  std::vector<Span> spans_;
};

class Enumerator final : public Worker {
 public:
  Enumerator(const CastSession& session, const Plan& plan)
      : ledger(session.cast, session.reference, session.behaviours),
        plan_(plan),
        session_(session),
        cast_(session.cast),
        word_bits_(session.signature.randomness.bits),
        has_layout_(session.declared_layout(false) != nullptr),
        width_(session.signature.result_format().bytes()),
        down_(width_, block),
        up_(width_, block),
        ups_(width_),
        entry_(session, ledger, plan.inputs.length(), observed_.gap_sums) {
    if (has_layout_) thresholds_.emplace(session);
  }

  std::uint64_t run(Runner& runner, std::uint64_t unit) override {
    std::uint64_t inputs = 0;
    each_block(cast_, plan_.input_ranges(unit), [&](const std::vector<Piece>& pieces, std::size_t lanes) {
      for (const Piece& piece : pieces) touched_.insert(piece.stretch);
      run_block(runner, pieces, lanes, plan_.first_word(unit));
      inputs += lanes;
    });
    return inputs << plan_.slice_bits;
  }

  Observations take() override {
    observed_.drain(ledger, std::exchange(touched_, {}));
    return std::exchange(observed_, {});
  }

  Ledger ledger;

 private:
  void run_block(Runner& runner, const std::vector<Piece>& pieces, std::size_t lanes, std::uint64_t first_turn) {
    Call call = runner.prepare(Runner::padded(lanes));
    const Column words = call.words;
    for (const Piece& piece : pieces) load(call, piece);
    simd::fill(call.x().from(static_cast<std::ptrdiff_t>(lanes)), call.size - lanes, call.x().get(0));
    if (has_layout_) thresholds_->load(pieces);
    ups_.clear(lanes);
    if (std::exchange(any_astray_, false)) astray_.fill(0);
    for (std::uint64_t turn = first_turn;; ++turn) {
      call.words = words_for(words, turn);
      runner.run(call);
      if (!simd::tally(call.y(), up_.column(), down_.column(), ups_.narrow(), lanes)) look_closer(call, pieces);
      ups_.added();
      if (has_layout_ && !thresholds_->are_followed(call.y(), up_.column(), down_.column(), turn))
        compare_layout(call, pieces, turn);
      if (turn - first_turn == low_mask(plan_.slice_bits)) break;
    }
    const auto counted = [&, totals = ups_.totals()](const Piece& piece) {
      const Column astray = any_astray_ ? Column{reinterpret_cast<std::byte*>(&astray_[piece.lane]), 1} : Column{};
      return Counted{piece.stretch, piece.first, piece.size, totals.from(static_cast<std::ptrdiff_t>(piece.lane)),
                     astray};
    };
    if (plan_.slice_bits < word_bits_) {
      for (const Piece& piece : pieces) hold(counted(piece));
      return;
    }
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const bool mirrored = i + 1 < pieces.size() && cast_[pieces[i].stretch].mirror == pieces[i + 1].stretch &&
                            pieces[i].first == pieces[i + 1].first;
      entry_.enter(counted(pieces[i]), mirrored ? std::optional(counted(pieces[i + 1])) : std::nullopt);
    }
  }

  /// Keeps the counts of one slice of the words, until those of the others have come.
  void hold(const Counted& slice) {
    if (!cast_[slice.stretch].inexact()) return;
    WordCounts counts{std::uint64_t{1} << plan_.slice_bits, std::vector<std::uint64_t>(slice.size),
                      std::vector<std::uint8_t>(slice.size)};
    slice.ups.read(counts.ups);
    if (slice.astray.data != nullptr) std::copy_n(slice.astray.as<std::uint8_t>(), slice.size, counts.astray.begin());
    observed_.word_counts[{slice.stretch, slice.first}].merge(counts);
  }

  /// In turn t, lane i gets the word t + i / 16, modulo 2^N. So the next turn's words are already there, one cache
  /// line further on. A declared layout is compared a run at a time, which needs one word for all lanes.
  Column words_for(Column words, std::uint64_t turn) {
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
      if (in.has_gaps() && in.position(piece.first + done).remainder == 0) up_.column().set(lane, last.down);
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
      for (std::size_t done = 0, size = 0; done < piece.size; done += size) {
        // A run of equal results is right if both of its ends are.
        const std::size_t lane = piece.lane + done;
        size = simd::run_length(call.y().from(static_cast<std::ptrdiff_t>(lane)),
                                gap_run(in, piece.first + done, piece.size - done));
        const Code y = call.y().get(lane);
        for (const std::size_t end : {std::size_t{0}, size - 1}) {
          const std::uint64_t index = piece.first + done + end;
          const bool up = layout.goes_up(rule.count(in.position(index)), word);
          if (y == (up ? up_ : down_).column().get(lane + end)) continue;
          const Probe probe = cast_.probe(piece.stretch, index);
          if (cast_.judge(probe, y) == (up ? Outcome::down : Outcome::up)) ledger.misplaced(probe, {word}, y);
        }
      }
    }
  }

  const Plan& plan_;
  const CastSession& session_;
  const Cast& cast_;
  int word_bits_;
  bool has_layout_;
  int width_;
  Scratch down_;
  Scratch up_;
  Counters ups_;
  std::optional<Thresholds> thresholds_;
  /// The turn for which the array of words was last filled.
  std::optional<std::uint64_t> first_word_;
  /// The lanes within the range that gave a stray result.
  std::array<std::uint8_t, block> astray_{};
  bool any_astray_ = false;
  std::set<std::size_t> touched_;
  Observations observed_;
  CountEntry entry_;
};

}  // namespace

Wide enumeration_cost(const CastSession& session) {
  // Only a block that holds the end of a stretch is padded.
  Wide lanes = 0;
  for (const std::size_t stretch : session.scope) lanes += session.cast[stretch].size;
  const int bits = session.signature.randomness.bits;
  if (lanes > Wide{1} << 20)
    return (lanes + Wide{Runner::vector_length} * session.scope.size()) << std::min(bits, lanes >> 62 == 0 ? 64 : 62);
  lanes = 0;
  const Plan plan(session);
  for (std::uint64_t unit = 0; unit < plan.inputs.size(); ++unit) {
    each_block(session.cast, plan.inputs[unit],
               [&](const std::vector<Piece>&, std::size_t used) { lanes += Runner::padded(used); });
  }
  return lanes << bits;
}

void enumerate(CastSession& session) {
  if (DeviceKernel::of(session.kernel) != nullptr) return enumerate_on_device(session, enumeration_cost(session));
  const Plan plan(session);
  const Pass pass{.name = "enumeration",
                  .units = plan.units(),
                  .cases = session.input_count() << plan.word_bits,
                  .cost = enumeration_cost(session),
                  .make_worker = [&] { return std::make_unique<Enumerator>(session, plan); },
                  .describe = [&](Digest& digest) { plan.describe(digest), add_behaviours(digest, session); }};
  enter_enumerated(session, run_pass(session, pass), plan.inputs.length());
}

}  // namespace sraudit
