#include <sraudit/properties/capture.hpp>

#include <fmt/format.h>
#include <cmath>
#include <numeric>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/batch.hpp>
#include <sraudit/properties/bounds.hpp>
#include <sraudit/properties/explanation.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/strays.hpp>
#include <sraudit/properties/summary.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit {
namespace {

constexpr double passing_bound = 0x1p-6;

/// Stands where a session has its kernel, which for a capture is out of reach.
class Elsewhere final : public Kernel {
 public:
  explicit Elsewhere(const Signature& signature) : Kernel("capture", signature) {}
  void run(const Call& /*call*/) override { throw std::logic_error("a capture cannot be run"); }
};

/// The draws on inputs whose reference probabilities lie in one sixteenth of the range: all of them, those of one
/// sign and parity of gap, or those of one stretch. Errors that cancel in the first do not in the others.
struct Pool {
  enum class Kind { all, sign_and_parity, stretch };

  Probe first;
  std::uint64_t draws = 0;
  std::uint64_t ups = 0;
  /// The sums of the ends of what each draw is allowed.
  stats::Interval allowed{0, 0};
};

class Verifier {
 public:
  Verifier(Session& session, const Call& rows)
      : session_(session), rows_(rows), has_words_(session.signature.randomness.has_words()) {}

  /// The rows of one input, in the order of their words.
  void add(const Probe& probe, std::span<const std::size_t> own) {
    Cell cell = Cell::of(session_, probe, 0);
    for (std::size_t i = 0; i < own.size(); ++i) {
      const Stray row{probe, Source::of(rows_, own[i]), rows_.y().get(own[i])};
      const Outcome outcome = session_.see(probe, row.source, row.y);
      if (has_words_ && i > 0 && rows_.words.get(own[i - 1]) == row.source.word) {
        touched_.insert(CheckId::batch);
        if (!are_alike(session_, probe, rows_.y().get(own[i - 1]), row.y))
          blame_unrepeatable(session_, row, rows_.y().get(own[i - 1]));
        continue;
      }
      ++cell.draws;
      cell.ups += outcome == Outcome::up ? 1 : 0;
      cell.astray = cell.astray || outcome == Outcome::stray;
    }
    const Stretch& in = session_.cast.of(probe);
    touched_.insert(check_of_stray(in, probe.at));
    if (in.in_range() && probe.at.remainder != 0) cells_.push_back(cell);
  }

  void finish() {
    const Evidence evidence = has_words_ ? Evidence::probed : Evidence::sampled;
    if (!cells_.empty()) touched_.insert(CheckId::probability);
    has_words_ ? count() : sample();
    for (std::size_t id = 0; id <= static_cast<std::size_t>(CheckId::execution); ++id) {
      Status& status = session_.status(static_cast<CheckId>(id));
      status.covered = evidence;
      status.applicable = touched_.contains(static_cast<CheckId>(id));
      if (!status.applicable) status.summary = "the rows do not touch it";
    }
    if (cells_.empty()) session_.status(CheckId::probability) = {.unresolved = "no row has an input to round"};
    // A few inputs fit too many behaviours to name one.
    for (const std::size_t stretch : session_.scope) {
      if (!touched_.contains(CheckId::mean_bias))
        session_.ledger.narrow(stretch, [](const Behaviour&) { return false; });
    }
    session_.coverage = fmt::format("{}: {} rows", name_of(evidence), count_text(rows_.size));
  }

 private:
  /// Words may have been chosen in any way, so they only bound a count, unless all are there.
  void count() {
    const int bits = session_.signature.randomness.bits;
    std::map<std::pair<std::size_t, std::uint64_t>, Fixed> counted;
    std::map<std::pair<std::size_t, std::uint64_t>, std::pair<std::uint64_t, Wide>> gaps;
    for (const Cell& cell : cells_) {
      const auto& [stretch, index, x, down, up, at] = cell.probe;
      const Stretch& in = session_.cast[stretch];
      const Fixed least = fixed_share(cell.ups, bits);
      if (cell.draws <= low_mask(bits)) {
        const Fixed most = certain - fixed_share(cell.draws - cell.ups, bits);
        const Fixed nearest = std::clamp(session_.reference.probability(in.negative, at), least, most);
        const Measurement bounded = session_.ledger.measure(
            stretch, index, nearest, Sample{cell.ups, cell.draws, {to_double(least), to_double(most)}});
        if (breaks(bounded, session_.reference.tolerance)) session_.ledger.record(bounded, cell.astray);
        continue;
      }
      session_.ledger.count(stretch, index, 1, least, cell.astray);
      counted[{stretch, index}] = least;
      if (const auto mirror = in.mirror ? counted.find({*in.mirror, index}) : counted.end(); mirror != counted.end()) {
        touched_.insert(CheckId::symmetry);
        session_.ledger.compare(session_.ledger.measure(stretch, index, least),
                                session_.ledger.measure(*in.mirror, index, mirror->second));
      }
      auto& [inputs, ups] = gaps[{stretch, in.gap_of(index)}];
      ups += cell.ups;
      if (++inputs != low_mask(in.dropped) || in.whole_gaps() == 0) continue;
      touched_.insert(CheckId::mean_bias);
      session_.ledger.record_gap(
          session_.ledger.measure_gap(stretch, index - at.remainder, fixed_share(ups, bits + in.dropped)));
    }
    if (counted.size() < cells_.size() && session_.declared_layout(false) == nullptr) {
      session_.status(CheckId::probability).unresolved =
          fmt::format("{} of {} inputs lack some words: give every word of each, or declare the rule and its layout",
                      cells_.size() - counted.size(), cells_.size());
    }
  }

  /// Tests each input, and pools of inputs with like probabilities. A pool's tails are no heavier than those of the
  /// binomial with its mean (Hoeffding, 1956).
  void sample() {
    std::map<std::tuple<Pool::Kind, std::size_t, int>, Pool> pools;
    const double input_level = session_.alarms.spend() - std::log(static_cast<double>(cells_.size() + 1));
    for (const Cell& cell : cells_) {
      if (cell.score() > -input_level / 2 && stats::log_p_outside(cell.ups, cell.draws, cell.allowed) <= input_level) {
        session_.ledger.record(cell.measurement(session_, input_level), cell.astray);
      }
      if (cell.astray) continue;
      const Stretch& in = session_.cast.of(cell.probe);
      const auto sixteenth = static_cast<int>(7.999 * (cell.allowed.low + cell.allowed.high));
      const std::size_t sign_and_parity = (in.floor + in.gap_of(cell.probe.index)) % 2 + (in.negative ? 2 : 0);
      for (const auto& [kind, which] :
           {std::pair(Pool::Kind::all, std::size_t{0}), std::pair(Pool::Kind::sign_and_parity, sign_and_parity),
            std::pair(Pool::Kind::stretch, cell.probe.stretch)}) {
        Pool& pool = pools.try_emplace({kind, which, sixteenth}, Pool{cell.probe}).first->second;
        pool.draws += cell.draws;
        pool.ups += cell.ups;
        pool.allowed.low += static_cast<double>(cell.draws) * cell.allowed.low;
        pool.allowed.high += static_cast<double>(cell.draws) * cell.allowed.high;
      }
    }

    Status& status = session_.status(CheckId::probability);
    const bool has_failed =
        choose_witness(session_, session_.inexact(), &Record::worst, session_.reference.tolerance).has_value();
    const double level = session_.alarms.spend() - std::log(static_cast<double>(pools.size() + 1));
    std::uint64_t fullest = 0;
    for (const auto& [place, pool] : pools) fullest = std::max(fullest, pool.draws);
    RuledOut bound{"the mean of inputs with like probabilities", 0, rows_.size};
    for (const auto& [place, pool] : pools) {
      const auto draws = static_cast<double>(pool.draws);
      const stats::Interval allowed{pool.allowed.low / draws, pool.allowed.high / draws};
      const stats::Interval seen = stats::clopper_pearson(pool.ups, pool.draws, level);
      const bool is_beyond =
          static_cast<double>(pool.ups) > pool.allowed.high + 1 || static_cast<double>(pool.ups) < pool.allowed.low - 1;
      if (is_beyond && (seen.low > allowed.high || seen.high < allowed.low) && !has_failed && !status.failed()) {
        status.findings.push_back(
            {.message = "the kernel goes up with the wrong probability",
             .witness = witness_of(session_, pool.first),
             .expected = fmt::format("{} and the inputs like it should go up in {:.0f} of their {} rows",
                                     name_input(session_, pool.first), (pool.allowed.low + pool.allowed.high) / 2,
                                     count_text(pool.draws)),
             .observed = fmt::format("they do in {}", count_text(pool.ups))});
      }
      // A few stray rows elsewhere in the gap do not undo a bound.
      if (std::get<Pool::Kind>(place) != Pool::Kind::all || pool.draws * 64 < fullest) continue;
      const double due = (allowed.low + allowed.high) / 2;
      bound = {bound.where, std::max({bound.bias, seen.high - due, due - seen.low}), std::min(bound.draws, pool.draws)};
    }
    if (!pools.empty()) session_.ruled_out.push_back(bound);
    if (bound.bias >= passing_bound)
      status.unresolved =
          fmt::format("the rows bound the bias only by {}, and a pass needs 2^-6: add rows", estimate_text(bound.bias));
  }

  Session& session_;
  const Call& rows_;
  bool has_words_;
  std::set<CheckId> touched_;
  /// One for each inexact input. With words, each distinct word is a draw.
  std::vector<Cell> cells_;
};

Result verify_in_order(const Signature& signature, const Call& rows, std::span<const std::size_t> order,
                       const Options& options) {
  Elsewhere kernel(signature);
  Workspace workspace;
  Session session(kernel, workspace, options, {});
  session.adopt(options.contract.flush);
  Verifier verifier(session, rows);
  std::size_t stretch = 0;
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    const Code x = rows.x().get(order[first]);
    while (end < order.size() && rows.x().get(order[end]) == x) ++end;
    Probe probe = session.cast.probe_in(stretch, x);
    if (probe.index >= session.cast[stretch].size || probe.x != x) probe = session.cast.probe_of(x);
    stretch = probe.stretch;
    verifier.add(probe, order.subspan(first, end - first));
  }
  verifier.finish();
  Result result = summarize(session);
  result.evaluations = rows.size;
  return result;
}

}  // namespace

Result verify(const Signature& signature, const Call& rows, const Options& options) {
  validate(options, signature);
  if (options.at || options.certify) throw InputError("a capture is judged as it is: leave out --at and --certify");
  if (signature.randomness.has_seed())
    throw InputError("the rows have no seeds: verify a seeded kernel's results as hidden");
  const bool has_words = signature.randomness.has_words();
  for (std::size_t row = 0; row < rows.size; ++row) {
    const Code x = rows.x().get(row);
    if (signature.from.decode(x).kind == Class::invalid || (x & low_mask(signature.from.padding)) != 0) {
      throw InputError(fmt::format("row {}: the input {:#x} is no code of {}", row, x, signature.from.name));
    }
    if (has_words && rows.words.get(row) > low_mask(signature.randomness.bits)) {
      throw InputError(
          fmt::format("row {}: the word {:#x} does not fit {}", row, rows.words.get(row), signature.randomness.name()));
    }
  }
  std::vector<std::size_t> order(rows.size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t row) {
    return std::tuple(rows.x().get(row), has_words ? rows.words.get(row) : 0, row);
  });
  if (options.contract.flush != Flush::detect) return verify_in_order(signature, rows, order, options);

  // Rows cannot be asked for, so the flush is the first that they bear out.
  std::optional<Result> first;
  Options own = options;
  for (const Flush flush : {Flush::before, Flush::after, Flush::unbounded, Flush::inputs}) {
    own.contract.flush = flush;
    Result result = verify_in_order(signature, rows, order, own);
    if (result.verdict != Verdict::fail) return result;
    if (!first) first = std::move(result);
  }
  return *first;
}

}  // namespace sraudit
