#include <sraudit/properties/pass.hpp>

#include <fmt/format.h>
#include <chrono>
#include <future>
#include <mutex>
#include <sraudit/properties/wording.hpp>
#include <utility>

namespace sraudit {
namespace {

using Clock = std::chrono::steady_clock;
/// How long work stays with a thread, and how long a grant should last.
constexpr std::chrono::milliseconds stint(400);

thread_local int this_thread = 0;

class OwnBook final : public Coordinator {
 public:
  OwnBook() : Coordinator(false) {}

  Grant answer(const Claim& claim) override {
    book_.plan = claim.plan;
    Grant grant = book_.answer(claim, 1);
    if (claim.is_last) grant.total = std::move(book_.done);
    return grant;
  }

 private:
  PassBook book_;
};

/// Tells kernels apart whose files are alike, as when one imports a module that changed. It leaves no trace in the
/// session, so a report is the same with it and without.
std::uint64_t fingerprint(Session& session, const Pass& pass) {
  if (!session.signature.randomness.has_words()) return 0;
  const Random random = session.random;
  std::vector<Probe> probes(static_cast<std::size_t>(std::min<Wide>(pass.cost, 1 << 16)) / 64 * 64);
  std::vector<Code> x;
  for (Probe& probe : probes) {
    const std::size_t stretch = session.scope[x.size() % session.scope.size()];
    probe = session.cast.probe(stretch, session.random.below(session.cast[stretch].size));
    x.push_back(probe.x);
  }
  const std::uint64_t before = session.evaluations();
  const std::vector<Code> y = session.evaluate(x);
  session.workspace.desk(0).evaluations -= session.evaluations() - before;
  std::uint64_t hash = session.random.next();
  for (std::size_t i = 0; i < y.size(); ++i)
    hash = mix(hash + static_cast<std::uint64_t>(session.cast.judge(probes[i], y[i])));
  session.random = random;
  return hash;
}

std::string key_of(const Session& session, int number) {
  std::string key = fmt::format("pass {}", number);
  for (const Area& area : session.avoided) key += ", without " + area.name();
  return key;
}

/// Claims units for the threads of one process, and hands in what they did.
class Dispatch {
 public:
  Dispatch(Session& session, const Pass& pass, Coordinator& coordinator)
      : session_(session),
        pass_(pass),
        coordinator_(coordinator),
        threads_(std::min(session.threads, pass.most_threads)),
        claim_{key_of(session, coordinator.begin_pass()),
               {std::string(pass.name), pass.units, static_cast<std::uint64_t>(pass.cases),
                coordinator.compares() ? fingerprint(session, pass) : 0}},
        wanted_(threads_),
        not_own_(session.workspace.progress().elsewhere) {}

  Share run() {
    const std::uint64_t planned = session_.evaluations() + static_cast<std::uint64_t>(pass_.cost);
    refill();
    session_.workspace.progress().planned = planned;
    std::vector<std::future<void>> others;
    for (int thread = 1; thread < threads_; ++thread)
      others.push_back(std::async(std::launch::async, [this, thread] { work(this_thread = thread); }));
    work(0);
    for (std::future<void>& other : others) other.get();
    claim_.is_last = true;
    Share total = exchange(0).total;
    total.threaded = total.threaded || abandoned_.threaded;
    total.observed.merge(abandoned_.observed);
    return total;
  }

 private:
  void work(int thread) try {
    Runner runner(session_.kernel, session_.workspace, thread, Workspace::Halt::passes);
    if (session_.runner.protects_inputs()) runner.protect_inputs();
    const std::atomic<std::uint64_t>& evaluations = session_.workspace.desk(thread).evaluations;
    std::optional<std::uint64_t> unit = next();
    const std::unique_ptr<Worker> worker = unit ? pass_.hire() : nullptr;
    while (unit) {
      Share share{.evaluations = evaluations, .threaded = threads_ > 1};
      try {
        for (const auto end = Clock::now() + stint; unit; unit = next()) {
          share.cases += worker->run(runner, *unit);
          share.units.add({*unit, *unit + 1});
          if (Clock::now() > end) break;
        }
      } catch (const OutOfBudget&) {
        if (session_.workspace.progress().halt == Workspace::Halt::none) throw;
        // What an unfinished unit showed is true, and belongs in this report. It must not be saved, as a later run
        // will count the unit again.
        const std::scoped_lock lock(mutex_);
        abandoned_.merge({.threaded = share.threaded, .observed = worker->take()});
        return;
      }
      share.evaluations = evaluations - share.evaluations;
      share.observed = worker->take();
      hand_in(share);
      unit = next();
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    throw;
  }

  std::optional<std::uint64_t> next() {
    const std::scoped_lock lock(mutex_);
    if (granted_.size() == 0 && !exhausted_ && !stopped_) refill();
    return granted_.size() == 0 || stopped_ ? std::nullopt : std::optional(granted_.first++);
  }

  void hand_in(const Share& share) {
    const std::scoped_lock lock(mutex_);
    claim_.done.merge(share);
    if (Clock::now() - last_claim_ > stint / 2) exchange(0);
  }

  void refill() {
    const auto lasted = Clock::now() - last_refill_;
    if (lasted < stint / 2) wanted_ = std::min(2 * wanted_, pass_.units);
    if (lasted > 2 * stint) wanted_ = std::max<std::uint64_t>(wanted_ / 2, threads_);
    granted_ = exchange(wanted_).units;
    exhausted_ = granted_.size() == 0;
    last_refill_ = Clock::now();
  }

  Grant exchange(std::uint64_t wanted) {
    claim_.wanted = wanted;
    Grant grant = coordinator_.answer(claim_);
    not_own_ -= std::exchange(claim_.done, {}).evaluations;
    session_.workspace.progress().elsewhere = not_own_ + grant.evaluations;
    stopped_ = stopped_ || grant.stop;
    last_claim_ = Clock::now();
    return grant;
  }

  Session& session_;
  const Pass& pass_;
  Coordinator& coordinator_;
  int threads_;
  std::mutex mutex_;
  /// It gathers work until it is sent.
  Claim claim_;
  Share abandoned_;
  UnitRange granted_;
  std::uint64_t wanted_;
  /// The evaluations made elsewhere before this pass, less those that this process has handed in, modulo 2^64.
  std::uint64_t not_own_;
  Clock::time_point last_claim_;
  Clock::time_point last_refill_;
  bool exhausted_ = false;
  bool stopped_ = false;
};

}  // namespace

int thread_of_pass() { return this_thread; }

Observations run_pass(Session& session, const Pass& pass) {
  if (pass.units == 0 || session.cut_short) return {};
  if (pass.cost > session.remaining()) throw OutOfBudget{};
  OwnBook own;
  Share total = Dispatch(session, pass, Coordinator::of_process != nullptr ? *Coordinator::of_process : own).run();
  session.threaded = session.threaded || total.threaded;
  session.cut_short = total.units.first_missing(pass.units).size() > 0;
  if (session.cut_short) return std::move(total.observed);

  if (total.units.size() != pass.units || total.cases != pass.cases) {
    throw std::logic_error(fmt::format("the {} ran {} cases where {} were planned, so there is no verdict", pass.name,
                                       count_text(total.cases), count_text(pass.cases)));
  }
  if (session.options.effort >= Effort::sweep) {
    session.facts.push_back(
        {"coverage",
         fmt::format("the {} has {} of {} work units, none of them twice, and they hold all its {} cases", pass.name,
                     count_text(total.units.size()), count_text(pass.units), count_text(total.cases)),
         std::to_string(total.cases)});
  }
  return std::move(total.observed);
}

}  // namespace sraudit
