#include <sraudit/properties/calls/batch.hpp>

#include <fmt/format.h>
#include <numeric>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>
#include <sraudit/properties/run/probes.hpp>

namespace sraudit {
namespace {

constexpr std::string_view unrepeatable = "more than the call: the same call gave different results";

}  // namespace

bool are_alike(const Session& session, const Probe& probe, Code one, Code other) {
  if (one == other || session.cast.allows_any_result(session.cast.of(probe))) return true;
  const Decoded first = session.cast.read(one);
  const Decoded second = session.cast.read(other);
  if (first.kind != second.kind || first.kind == Class::nan) return first.kind == second.kind;
  return first.kind != Class::invalid && first.rank == second.rank &&
         (first.negative == second.negative || (first.kind == Class::finite && first.rank == 0));
}

Arrangements::Arrangements(Session& session)
    : session_(session), guard_(session), has_words_(session.signature.randomness.has_words()) {
  const std::vector<Probe> chosen = landmarks(session, session.scaled(8192, 1024));
  const std::uint64_t all_ones = low_mask(session.signature.randomness.bits);
  // Half of them are inputs that are left to chance, so that a word used in the wrong place shows.
  for (std::size_t i = 0; i < Runner::padded(2 * chosen.size()); ++i) {
    const bool plain = i >= chosen.size() && session.home;
    probes_.push_back(plain ? session.cast.probe(*session.home, session.random.below(session.cast[*session.home].size))
                            : chosen[i % chosen.size()]);
    if (has_words_) words_.push_back(i % 8 < 2 ? i % 8 * all_ones : session.random.next() & all_ones);
  }
  order_.resize(probes_.size());
  std::iota(order_.begin(), order_.end(), 0);
}

bool Arrangements::run_plain() {
  for (int pass = 0; pass < 3; ++pass) {
    for (std::size_t i = order_.size(); i > 1; --i) std::swap(order_[i - 1], order_[session_.random.below(i)]);
    if (pass == 0 && has_words_ && !(run(0, order_.size(), 0, "") && run(0, order_.size(), 0, unrepeatable)))
      return false;
    if (!run(0, order_.size(), 0, "its place in the call, or on the other elements")) return false;
  }
  return true;
}

void Arrangements::run_others() {
  std::size_t first = 0;
  const auto next = [&](std::size_t length, std::size_t shift, std::string_view cause) {
    run(first, length, shift, cause);
    first += length;
  };
  constexpr std::string_view by_length = "the length of the call";
  for (std::size_t length = 1; length <= 130; ++length) next(length, 0, by_length);
  for (const std::size_t length : {255, 257, 511, 513, 1000, 1023, 1025, 4095, 4097}) next(length, 0, by_length);
  // Every input is run as a leftover too, where a vectorised kernel has other code for it.
  first = 0;
  for (std::size_t call = 0; first < order_.size(); ++call)
    next(call % 16 == 0 ? 1 : call % 2 == 0 ? 3 : 7, 0, by_length);
  for (const std::size_t shift : {1, 2, 3, 5, 8, 15}) {
    for (const std::size_t length : {1, 17, 64, 1024}) next(length, shift, "the alignment of the arrays");
  }
  next(std::min<std::uint64_t>(session_.scaled(1 << 20, 66'000), 1 << 21) + 37, 0,
       "the length of the call, or its place in a long one");
  try {
    next(0, 0, by_length);
  } catch (const KernelError&) {
    // Refusing an empty call is fair. Crashing on one is not.
    session_.runner.forget_call();
  }
}

bool Arrangements::run(std::size_t first, std::size_t length, std::size_t shift, std::string_view cause) {
  SavedCall call{std::vector<Code>(length), std::vector<std::uint64_t>(has_words_ ? length : 0), fresh_seed(), shift};
  std::vector<std::uint32_t> chosen(length);
  // Each time around starts one later, so that an index that wraps does not find the same input again.
  for (std::size_t i = 0, place = first % order_.size(), left = order_.size(); i < length; ++i) {
    chosen[i] = order_[place];
    call.x[i] = probes_[chosen[i]].x;
    if (has_words_) call.words[i] = words_[chosen[i]];
    if (--left == 0) left = order_.size(), ++place;
    if (++place >= order_.size()) place -= order_.size();
  }
  const auto y = guard_.run(call);
  if (!y) return false;
  if (has_words_ && baseline_.empty()) {
    baseline_.resize(length);
    for (std::size_t i = 0; i < length; ++i) baseline_[chosen[i]] = (*y)[i];
  }
  for (std::size_t i = 0; i < length && !blamed_; ++i) {
    const Probe& probe = probes_[chosen[i]];
    if (has_words_ ? are_alike(session_, probe, baseline_[chosen[i]], (*y)[i])
                   : session_.cast.judge(probe, (*y)[i]) != Outcome::stray)
      continue;
    const Stray seen{probe, {has_words_ ? call.words[i] : 0, call.seed, i, length}, (*y)[i]};
    if (has_words_) {
      blame(seen, name_result(session_, baseline_[chosen[i]]) + ", as in another call", cause);
    } else if (is_due_to_the_call(call, seen)) {
      const std::string down = name_result(session_, probe.down);
      blame(seen,
            (probe.up == probe.down ? down : down + " or " + name_result(session_, probe.up)) +
                ", as in a plain call of only that input",
            cause);
    }
  }
  return !blamed_;
}

std::uint64_t Arrangements::fresh_seed() {
  return session_.signature.randomness.has_seed() ? session_.fresh_seed() : 0;
}

bool Arrangements::is_due_to_the_call(const SavedCall& call, const Stray& seen) {
  constexpr int repeats = 32;
  const bool plain = call.x.size() % Runner::vector_length == 0 && call.shift == 0;
  if (!examined_.emplace(session_.cast.of(seen.probe).region, plain).second) return false;
  const auto is_stray = [&](Code y) { return session_.cast.judge(seen.probe, y) == Outcome::stray; };
  if (std::ranges::none_of(session_.evaluate(std::vector<Code>(4096, seen.probe.x)), is_stray)) {
    SavedCall repeat = call;
    int again = 0;
    for (int i = 0; i < repeats && call.x.size() <= session_.remaining() / repeats / 4; ++i) {
      repeat.seed = fresh_seed();
      const auto y = guard_.run(repeat);
      again += y && is_stray((*y)[seen.source.lane]) ? 1 : 0;
    }
    if (again >= repeats / 4) return true;
  }
  session_.ledger.see(seen.probe, seen.source, seen.y);
  return false;
}

void Arrangements::blame(const Stray& seen, const std::string& expected, std::string_view cause) {
  blamed_ = true;
  Finding finding{
      .message = fmt::format("{} {}", depends_on, cause),
      .witness = witness_of(session_, seen.probe, seen.source),
      .expected = fmt::format("{} should give {}", name_input(session_, seen.probe), expected),
      .observed =
          fmt::format("{}it gives {}, at index {} of {}", has_words_ ? name_source(session_, seen.source) + " " : "",
                      name_result(session_, seen.y), seen.source.lane, seen.source.length),
      .fix = cause == unrepeatable
                 ? "audit a kernel that draws its own randomness with --random hidden"
                 : "make each result from its own input and its own randomness, by the same rule in every path",
      .replay = session_.options.command};
  finding.witness->index = seen.source.lane;
  finding.witness->length = seen.source.length;
  session_.status(CheckId::batch).findings.push_back(std::move(finding));
  if (session_.cast.judge(seen.probe, seen.y) == Outcome::stray) {
    Status& broken = session_.status(check_of_stray(session_.cast.of(seen.probe), seen.probe.at));
    broken.fails_with_another = true;
    broken.summary = "follows from batch";
  }
}

void blame_unrepeatable(Session& session, const Stray& seen, Code other) {
  if (session.status(CheckId::batch).failed()) return;
  session.status(CheckId::batch)
      .findings.push_back(
          {.message = "one input and word gave different results",
           .witness = witness_of(session, seen.probe, seen.source),
           .expected = fmt::format("{} {} should always give the same", name_input(session, seen.probe),
                                   name_source(session, seen.source)),
           .observed = fmt::format("it gave {} and {}", name_result(session, seen.y), name_result(session, other)),
           .replay = session.options.command});
}

std::vector<Stray> reproduce(Session& session, std::span<const Stray> seen) {
  if (!session.signature.randomness.has_words()) {
    for (const Stray& stray : seen) session.ledger.see(stray.probe, stray.source, stray.y);
    return {seen.begin(), seen.end()};
  }
  std::vector<Code> x;
  std::vector<std::uint64_t> words;
  for (const Stray& one : seen) x.push_back(one.probe.x), words.push_back(one.source.word);
  const std::vector<Code> y = session.evaluate(x, words);
  std::vector<Stray> again;
  std::vector<Probe> probes;
  words.clear();
  for (std::size_t i = 0; i < seen.size(); ++i) {
    // A result that was never written is whatever the array held, so any stray one counts as the same.
    const auto is_stray = [&](Code result) { return session.cast.judge(seen[i].probe, result) == Outcome::stray; };
    if (are_alike(session, seen[i].probe, seen[i].y, y[i]) || is_stray(y[i])) {
      again.push_back(seen[i]), probes.push_back(seen[i].probe), words.push_back(seen[i].source.word);
      continue;
    }
    if (session.threaded) throw NotThreadSafe{};
    blame_unrepeatable(session, seen[i], y[i]);
  }
  session.observe(probes, words);
  return again;
}

Check judge_batch(const Session& session) { return conclude(session, CheckId::batch); }

}  // namespace sraudit
