#pragma once

#include <sraudit/properties/exhaustive/pass_book.hpp>
#include <sraudit/sharing/identity.hpp>

namespace sraudit {

/// The work on record for one audit.
struct Books {
  /// Which pass of the audit it is, as `key_of` gives it, and its plan's meaning.
  using Entry = std::pair<std::string, std::uint64_t>;

  Identity identity;
  /// What the kernel loaded as it ran, in any run and on any rank.
  LoadedFiles later_files;
  /// Work under another plan is kept too, so that no run destroys what another version of sraudit can use.
  std::map<Entry, PassBook> passes;

  /// Jobs are counted without those that failed.
  static std::string key_of(int job, const std::string& key_of_claim) {
    return "job " + std::to_string(job) + ", " + key_of_claim;
  }
};

/// JSON, in which every member has a name.
std::string encode(const Books& books);
/// They throw std::runtime_error for bytes that are no books of that format.
Books decode_books(std::string_view json);
Books decode_books_of_format_2(std::string_view bytes);

}  // namespace sraudit
