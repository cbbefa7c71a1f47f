#include <sraudit/sharing/hub.hpp>

#include <fmt/ranges.h>
#include <ranges>
#include <sraudit/adapters/files/streams.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/sharing/checksum.hpp>
#include <sraudit/sharing/option_meaning.hpp>
#include <utility>

namespace sraudit {
namespace {

/// "1,024 of the 4,096 cases of the enumeration (25.0%)", never rounded up.
std::string progress_text(const PassBook& book) {
  const auto thousandths = static_cast<int>(Wide{book.done.cases} * 1000 / std::max<std::uint64_t>(book.plan.cases, 1));
  return fmt::format("{} of the {} cases of the {} ({}.{}%)", count_text(book.done.cases), count_text(book.plan.cases),
                     book.plan.name, thousandths / 10, thousandths % 10);
}

template <class... Values>
void say(fmt::format_string<Values...> format, Values&&... values) {
  remark("sraudit: " + fmt::format(format, std::forward<Values>(values)...) + '\n');
}

}  // namespace

Hub::Hub(int ranks, const std::string& checkpoint, bool is_python, Send send)
    : ranks_(ranks), is_python_(is_python), send_(std::move(send)) {
  if (checkpoint.empty()) return;
  lock_.emplace(checkpoint);
  books_ = checkpoint_.emplace(checkpoint).read().value_or(Books{});
  std::erase_if(books_.later_files, [](const auto& entry) { return is_part_of_sraudit(entry.first); });
}

void Hub::begin_job(bool is_replay) {
  job_ = {.is_replay = is_replay};
  if (!checkpoint_) books_.passes.clear();
  for (PassBook& book : books_.passes | std::views::values) book.taken = book.done.units;
}

void Hub::receive(int rank, Message::Body body) {
  if (auto* loaded = std::get_if<Loaded>(&body)) take(rank, *loaded);
  if (const auto* more = std::get_if<LoadedMore>(&body)) take(rank, *more);
  if (const auto* claim = std::get_if<Claim>(&body)) take(rank, *claim);
  if (auto* ended = std::get_if<Ended>(&body)) take(rank, *ended);
  if (std::holds_alternative<Interrupted>(body)) interrupt();
}

void Hub::take(int rank, Loaded& loaded) {
  if (job_.is_replay) return send_(rank, Loaded{});
  job_.loaded[rank] = std::move(loaded.identity);
  if (std::ssize(job_.loaded) == ranks_ || interrupted_) start();
}

void Hub::take(int rank, const LoadedMore& loaded) {
  for (const auto& [what, file] : loaded.files) {
    const bool is_first = loaded_in_this_run_.insert(what).second;
    if (books_.later_files.try_emplace(what, file).first->second.checksum == file.checksum) continue;
    if (is_first) checkpoint_.value().refuse("was made with other " + what);
    throw InputError(
        fmt::format("rank {} has other {} than the audit began with: give every rank the same files, and keep them so",
                    rank, what));
  }
  send_(rank, Loaded{});
}

void Hub::require_same_later_files() const {
  for (const auto& [what, file] : books_.later_files) {
    std::error_code error;
    if (loaded_in_this_run_.contains(what) || !std::filesystem::exists(file.path, error)) continue;
    if (checksum_of_file(file.path) != file.checksum) checkpoint_.value().refuse("was made with other " + what);
  }
}

void Hub::start() {
  if (job_.started || !job_.loaded.contains(0)) return;
  job_.started = true;
  const Identity& first = job_.loaded.at(0);
  for (const auto& [other, identity] : job_.loaded) {
    if (const auto differs = difference(respelled(identity, first, is_python_), first)) {
      throw InputError(fmt::format("rank {} differs from rank 0, with {}: give every rank the same command and files",
                                   other, *differs));
    }
  }
  if (checkpoint_ && books_.identity.empty()) {
    books_.identity = first;
    checkpoint_->write(books_);
  } else if (checkpoint_) {
    books_.identity = respelled(upgraded(books_.identity, first), first, is_python_);
    if (const auto differs = difference(books_.identity, first)) checkpoint_->refuse("was made with " + *differs);
  }
  require_same_later_files();
  for (const int rank : job_.loaded | std::views::keys) send_(rank, Loaded{});
}

PassBook& Hub::open_book(const Claim& claim, const std::string& key) {
  const Books::Entry entry{key, claim.plan.meaning};
  if (const auto& earlier = claim.plan_in_format_2) {
    const auto found = books_.passes.find({key, earlier->meaning});
    if (found != books_.passes.end() && found->second.plan == *earlier) {
      books_.passes[entry] = std::move(books_.passes.extract(found).mapped());
      books_.passes[entry].plan = claim.plan;
    }
  }
  PassBook& book = books_.passes.try_emplace(entry, PassBook{claim.plan}).first->second;
  if (book.plan != claim.plan) checkpoint_.value().refuse("was made with a kernel that gave other results");
  const auto has_work = [&](const auto& other) { return other.first.first == key && other.second.done.cases > 0; };
  if (book.done.cases > 0) {
    say("'{}' holds {}", checkpoint_.value().name(), progress_text(book));
  } else if (std::ranges::any_of(books_.passes, has_work)) {
    say("the {} is run again: its plan or the kernel's results have changed since '{}' was made", claim.plan.name,
        checkpoint_.value().name());
  }
  return book;
}

PassBook& Hub::book_of(int rank, const Claim& claim, const std::string& key) {
  if (!job_.open.contains(key)) job_.open[key] = &open_book(claim, key);
  PassBook& book = *job_.open.at(key);
  if (book.plan == claim.plan) return book;
  throw InputError(fmt::format(
      "the kernel gives other results on rank {} than on another rank: give every rank the same files and libraries",
      rank));
}

void Hub::take(int rank, const Claim& claim) {
  const std::string key = Books::key_of(jobs_completed_, claim.key);
  // What follows an interruption is planned on partial findings, so it has no place in the books.
  if (interrupted_ && (!job_.open.contains(key) || job_.open.at(key)->plan != claim.plan)) {
    if (!shortfall_) shortfall_ = progress_text({claim.plan});
    return send_(rank, Grant{.stop = true});
  }
  PassBook& book = book_of(rank, claim, key);
  Grant grant = book.answer(claim, ranks_);
  grant.stop = interrupted_;
  const std::uint64_t units = claim.done.units.size();
  job_.holding[rank] += grant.units.size() - units;
  job_.handed_in[rank] += units;
  is_saved_ = is_saved_ && units == 0;
  if (claim.is_last) {
    job_.waiting[rank] = key;
  } else {
    send_(rank, grant);
  }
  send_totals();
}

void Hub::send_totals() {
  std::erase_if(job_.waiting, [&](const auto& entry) {
    const auto& [rank, key] = entry;
    const PassBook& book = *job_.open.at(key);
    if (!book.is_complete() && !interrupted_) return false;
    // A launcher that sends SIGTERM may kill a second later.
    if (rank == 0 && interrupted_) save();
    if (rank == 0 && !book.is_complete() && !shortfall_) shortfall_ = progress_text(book);
    send_(rank, Grant{.evaluations = book.done.evaluations, .total = book.done});
    return true;
  });
}

void Hub::take(int rank, Ended& ended) {
  const bool failed = !ended.failure.empty() || !ended.error.empty();
  if (!job_.is_replay && rank != 0) {
    if (interrupted_ || (!failed && job_.holding[rank] == 0)) return;
    if (!failed) ended.error = "its share of the work passes the budget: raise --budget";
    if (!ended.error.empty()) throw InputError(fmt::format("on rank {}: {}", rank, ended.error));
    say("on rank {} the kernel {}", rank, ended.failure.substr(0, ended.failure.find('\n')));
  }
  save();
  if (!job_.is_replay && !failed) {
    ++jobs_completed_;
    if (ranks_ > 1 && !job_.open.empty()) {
      std::vector<std::uint64_t> units(ranks_);
      for (const auto& [each, count] : job_.handed_in) units.at(each) = count;
      say("work units run by each of {} ranks: {}", ranks_, fmt::join(units, ", "));
    }
  }
  ended.rank = rank;
  for (int each = 0; each < ranks_; ++each) send_(each, ended);
}

void Hub::interrupt() {
  interrupted_ = true;
  start();
  save();
  send_totals();
}

void Hub::save_if_due() {
  if (checkpoint_ && checkpoint_->is_due()) save();
}

void Hub::save() {
  if (!checkpoint_ || is_saved_) return;
  try {
    checkpoint_->write(books_);
    is_saved_ = true;
    cannot_save_ = false;
  } catch (const InputError& error) {
    // A full disk is no reason to throw hours of work away.
    if (!std::exchange(cannot_save_, true)) say("{}; the audit goes on", error.what());
  }
}

}  // namespace sraudit
