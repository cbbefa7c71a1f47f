#include <sraudit/properties/arithmetic/view.hpp>

#include <fmt/format.h>
#include <cstring>
#include <sraudit/properties/arithmetic/operand_chooser.hpp>
#include <sraudit/properties/arithmetic/witness.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

// A code of the view is a sign, 5 bits of exponent, the gap, and the position; a result lacks the position.
constexpr int position_bits = 23;
constexpr int bias = 15;
constexpr std::uint32_t sign_bit = 1U << (position_bits + 6);
constexpr Code stray_code = 0xff;
constexpr int lookup_bits = 16;

/// The binades of the view. Those after `numbered` scramble the number, to give `batch` more trials of all kinds.
enum Binade : int {
  plain,
  subtracting,
  second_leads,
  remote,
  subnormal,
  near_zero,
  even_gap,
  numbered,
  kinds = numbered + 4
};

constexpr Code first_code(Binade kind) { return static_cast<Code>(bias + kind) << (position_bits + 1); }

/// The result of the view. An input at the position 0 is representable, and has only one.
constexpr std::uint8_t result_of(std::uint32_t x, bool up) {
  return static_cast<std::uint8_t>((x >> position_bits) + (up && (x & low_mask(position_bits)) != 0 ? 1 : 0));
}

std::size_t shift_of(const Call& call) { return reinterpret_cast<std::uintptr_t>(call.x().data) % 64 / call.x().width; }

Signature as_cast(const Randomness& randomness) {
  return {{"trial", position_bits + 7, position_bits + 1, -bias - position_bits}, {"outcome", 7, 1, -bias}, randomness};
}

Binade kind_of(const OperandTrial& trial, int home) {
  if (trial.target.region != Region::normal) return trial.target.region == Region::subnormal ? subnormal : near_zero;
  if (trial.exponent != home) return trial.subtracts ? subtracting : remote;
  return trial.subtracts ? subtracting : trial.distance < 0 ? second_leads : plain;
}

void replace_all(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

}  // namespace

OperationView::OperationView(Session& real, const Operation& operation, Trials& trials)
    : Kernel(real.kernel.name(), as_cast(real.signature.randomness)),
      real_(real),
      operation_(operation),
      trials_(trials),
      pools_(numbered),
      guard_(real),
      lookups_(std::size_t{1} << lookup_bits) {
  codes_.reserve(trials.all.size());
  for (const OperandTrial& trial : trials.all) codes_.push_back({trial.operands, trial.target.down, trial.target.up});
  fill_pools();
  std::set<Area> unused{{Region::subnormal}, {Region::near_zero}, {Region::zero}, {Region::just_past}};
  for (int binade = -bias; binade <= bias + 1; ++binade) {
    if (binade < 0 || binade >= kinds || (binade < numbered && pools_[binade][0].trials.empty()))
      unused.insert({Region::normal, binade});
  }
  const Options& options = real.options;
  session_.emplace(*this, workspace_,
                   Options{.effort = options.effort,
                           .alpha = options.alpha,
                           .seed = real.random.next(),
                           .budget = options.budget,
                           .threads = 1,
                           .command = options.command},
                   unused);
}

void OperationView::fill_pools() {
  const std::vector<OperandTrial>& all = trials_.all;
  const int home = home_binade(real_.signature.to);
  std::vector<std::pair<std::uint32_t, std::uint32_t>> sorted;
  for (std::uint32_t i = 0; i < all.size(); ++i) {
    if (all[i].target.inexact()) sorted.emplace_back(all[i].target.v >> (fixed_bits - position_bits), i);
  }
  std::ranges::sort(sorted);
  const auto add = [](Pool& pool, std::uint32_t position, std::uint32_t trial) {
    if (pool.positions.empty() || pool.positions.back() != position)
      pool.positions.push_back(position), pool.trials.push_back(trial);
  };
  std::array<Pool, 2> any;
  for (const auto& [position, i] : sorted) {
    const std::size_t sign = all[i].target.negative ? 1 : 0;
    add(pools_[kind_of(all[i], home)].at(sign), position, i);
    add(any.at(sign), position, i);
  }
  // Narrow operands reach few positions in any one binade.
  if (pools_[plain][0].trials.size() < 512) pools_[plain] = any;
  if (sorted.empty()) add(pools_[plain][0], 0, 0);
  pools_[even_gap][0].trials = trials_.even_gap;
  for (auto& [positive, negative] : pools_) {
    if (positive.trials.empty()) positive = negative;
    if (negative.trials.empty()) negative = positive;
  }
}

std::uint32_t OperationView::trial_of(std::uint32_t x) const {
  const auto position = static_cast<std::uint32_t>(x & low_mask(position_bits));
  const std::uint32_t kind = ((x & ~sign_bit) >> (position_bits + 1)) - bias;
  if (kind >= numbered)
    return static_cast<std::uint32_t>((kind == numbered ? position - 1 : mix(x)) % trials_.all.size());
  const Pool& pool = pools_.at(kind)[(x & sign_bit) == 0 ? 0 : 1];
  if (kind == even_gap) return pool.trials[position * pool.trials.size() >> position_bits];
  auto above = std::ranges::lower_bound(pool.positions, position);
  if (above == pool.positions.end() || (above != pool.positions.begin() && position - above[-1] < *above - position))
    --above;
  return pool.trials[above - pool.positions.begin()];
}

Probe OperationView::probe(std::size_t trial) const {
  return session_->cast.probe_of(first_code(numbered) + 1 + trial);
}

Cell OperationView::cell(std::size_t trial, std::uint64_t wanted) const {
  const Target& target = trials_.all[trial].target;
  if (!target.inexact()) return {.probe = probe(trial), .wanted = wanted};
  return {probe(trial), false, real_.reference.tolerance.around(target.probability(real_.reference.rule)), wanted};
}

Cell OperationView::even_gap_cell(std::uint64_t wanted) const {
  Fixed mean = 0;
  for (const std::uint32_t trial : trials_.even_gap)
    mean += trials_.all[trial].target.probability(real_.reference.rule) / std::ssize(trials_.even_gap);
  const Probe first = session_->cast.probe_of(first_code(even_gap) + 1);
  return {first, true, real_.reference.mean_tolerance.around(mean), wanted};
}

void OperationView::find_runs(const Call& call) {
  const std::uint32_t* x = call.x().as<std::uint32_t>();
  runs_.clear();
  runs_.reserve(call.size);
  for (std::size_t i = 0, size = 0; i < call.size; i += size) {
    const bool repeats = i + 1 < call.size && x[i + 1] == x[i];
    size = repeats ? simd::run_length(call.x().from(static_cast<std::ptrdiff_t>(i)), call.size - i) : 1;
    Lookup& known = lookups_[x[i] * 0x9e3779b1 >> (32 - lookup_bits)];
    if (known.x != x[i]) known = {x[i], trial_of(x[i])};
    runs_.push_back({known.trial, static_cast<std::uint32_t>(size)});
  }
}

Call OperationView::real_call(const Call& call) const {
  Call real = real_.runner.prepare(call.size, shift_of(call));
  real.seed = call.seed;
  real.offset = call.offset;
  for (std::size_t k = 0; k < arity(operation_.op()); ++k) {
    with_width(real.operands[k].width, [&, codes = codes_.data()]<class T>(T) {
      T* next = real.operands[k].as<T>();
      for (const Run run : runs_) {
        const auto code = static_cast<T>(codes[run.trial].operands[k]);
        if (run.size == 1) {
          *next++ = code;
        } else {
          next = std::fill_n(next, run.size, code);
        }
      }
    });
  }
  std::memcpy(real.words.data, call.words.data, call.size * call.words.width);
  return real;
}

bool OperationView::run_guarded(const Call& real) {
  const auto copy = [&](Column column) {
    std::vector<Code> codes(column.width == 0 ? 0 : real.size);
    column.read(codes);
    return codes;
  };
  const auto y = guard_.run({copy(real.x()),
                             copy(real.words),
                             real.seed,
                             shift_of(real),
                             real.offset,
                             {copy(real.operands[1]), copy(real.operands[2])}});
  if (y) real.y().write(*y);
  return y.has_value();
}

template <class T>
void OperationView::answer(const Call& call, Column results) {
  const T* y = results.as<T>();
  const std::uint32_t* x = call.x().as<std::uint32_t>();
  auto* outcomes = call.y().as<std::uint8_t>();
  const Codes* codes = codes_.data();
  std::size_t first = 0;
  for (const Run run : runs_) {
    const auto down = static_cast<T>(codes[run.trial].down);
    const auto up = static_cast<T>(codes[run.trial].up);
    const std::uint8_t lower = result_of(x[first], false);
    const auto step = static_cast<std::uint8_t>(result_of(x[first], true) - lower);
    // Without a branch on the outcome, which is random.
    std::uint8_t unusual = 0;
    const auto answer_one = [&](std::size_t i) {
      const auto rises = static_cast<std::uint8_t>(y[i] != down);
      unusual |= rises & static_cast<std::uint8_t>(y[i] != up);
      outcomes[i] = static_cast<std::uint8_t>(lower + (rises & step));
    };
    if (run.size == 1) {
      answer_one(first);
    } else {
      for (std::size_t i = first; i < first + run.size; ++i) answer_one(i);
    }
    if (unusual != 0) answer_unusual(call, results, first, run);
    first += run.size;
  }
}

void OperationView::answer_unusual(const Call& call, Column y, std::size_t first, Run run) {
  OperandTrial& trial = trials_.all[run.trial];
  const std::uint32_t x = call.x().as<std::uint32_t>()[first];
  std::pair last(trial.target.down, Outcome::down);
  for (std::size_t i = first; i < first + run.size; ++i) {
    const Code result = y.get(i);
    if (result != last.first) last = {result, operation_.judge(trial.target, result)};
    call.y().as<std::uint8_t>()[i] =
        last.second == Outcome::stray ? stray_code : result_of(x, last.second == Outcome::up);
    if (last.second != Outcome::stray) continue;
    const Source source = Source::of(call, i);
    if (is_guarded_) {
      guarded_strays_[run.trial] = result;
    } else if (!trial.stray || std::popcount(source.word) < std::popcount(trial.stray->source.word)) {
      trial.stray = {source, result};
    }
  }
}

void OperationView::run(const Call& call) {
  find_runs(call);
  const Call real = real_call(call);
  try {
    if (!is_guarded_) real_.run(real);
    if (is_guarded_ && !run_guarded(real)) return;
  } catch (const KernelError&) {
    // Refusing an empty call is fair, and the probe that makes one strikes it only from its own record.
    if (call.size == 0) real_.runner.forget_call();
    throw;
  }
  with_width(real.y().width, [&]<class T>(T) { answer<T>(call, real.y()); });
}

void OperationView::guarded(const std::function<void()>& probes) {
  is_guarded_ = true;
  probes();
  is_guarded_ = false;
}

Finding OperationView::translated(Finding finding) const {
  if (!finding.witness) return finding;
  const Signature& own = signature();
  const auto x = static_cast<std::uint32_t>(std::stoul(finding.witness->code, nullptr, 16));
  const OperandTrial& trial = trials_.all[trial_of(x)];
  const auto stray = guarded_strays_.find(trial_of(x));
  for (std::string* text : {&finding.message, &finding.expected, &finding.observed}) {
    // Results are marked first, because a real code may read like one of the view.
    replace_all(*text, input_text(own.to, stray_code), "\1");
    replace_all(*text, " " + input_text(own.to, x >> position_bits), " \2");
    replace_all(*text, " " + input_text(own.to, (x >> position_bits) + 1), " \3");
    for (std::size_t at = 0; (at = text->find("x = ", at)) != std::string::npos;) {
      const std::size_t code = text->find('(', at) + 1;
      const auto input = static_cast<std::uint32_t>(std::stoul(text->substr(code), nullptr, 16));
      const std::string name = operation_.name(trials_.all[trial_of(input)].operands);
      text->replace(at, text->find(')', code) + 1 - at, name);
      at += name.size();
    }
    replace_all(*text, "\1", stray == guarded_strays_.end() ? "a wrong result" : name_result(real_, stray->second));
    replace_all(*text, "\2", name_result(real_, trial.target.down));
    replace_all(*text, "\3", name_result(real_, trial.target.up));
  }
  const Witness real = witness_of(real_, trial.operands);
  std::tie(finding.witness->code, finding.witness->value, finding.witness->operands) =
      std::tie(real.code, real.value, real.operands);
  return finding;
}

void OperationView::report() {
  real_.alarms = session_->alarms;
  real_.independence = session_->independence;
  for (const CheckId id : {CheckId::batch, CheckId::lanes, CheckId::streams}) {
    Status& status = real_.status(id);
    if (!status.applicable) continue;
    // The guard reports to the real session itself.
    std::vector<Finding> findings = std::move(status.findings);
    status = session_->status(id);
    for (const Finding& finding : status.findings) {
      if (std::ranges::count(findings, finding.message, &Finding::message) == 0)
        findings.push_back(translated(finding));
    }
    status.findings = std::move(findings);
  }
}

}  // namespace sraudit
