#pragma once

#include <chrono>
#include <sraudit/sharing/books.hpp>

namespace sraudit {

/// What every checkpoint begins with.
inline constexpr std::string_view checkpoint_title = "sraudit checkpoint ";

/// The file that holds an audit's books: a line with the format's version, a line with a checksum, and the books.
class Checkpoint {
 public:
  /// The format that is written. Format 2 is read too.
  static constexpr int version = 3;

  explicit Checkpoint(std::string name) : name_(std::move(name)) {}

  /// The whole file, for books that `encode` has turned into bytes.
  static std::string with_heading(std::string_view books, int format = version);

  /// Empty for no bytes. Throws InputError for any others that are no sound checkpoint.
  std::optional<Books> parse(std::string_view bytes) const;
  /// The same for the file, which need not be there yet.
  std::optional<Books> read() const;
  /// Replaces the file whole or leaves it as it was, whenever the process or the machine stops. Throws InputError.
  void write(const Books& books);
  /// Whether a second has passed since the last write, and nine times as long as it took.
  bool is_due() const { return std::chrono::steady_clock::now() >= due_; }

  /// Throws InputError. The cause completes "the checkpoint ...".
  [[noreturn]] void refuse(std::string_view cause) const;
  const std::string& name() const { return name_; }

 private:
  std::string name_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace sraudit
