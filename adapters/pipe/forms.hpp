#pragma once

#include <memory>
#include <sraudit/adapters/kernel.hpp>
#include <vector>

/// The two forms in which calls and their answers cross a pipe. docs/pipe.md defines them.
namespace sraudit {

class PipeForm {
 public:
  PipeForm() = default;
  PipeForm(const PipeForm&) = delete;
  PipeForm& operator=(const PipeForm&) = delete;
  virtual ~PipeForm() = default;

  /// Starts a call, and returns the bytes to send. They last until the next one starts.
  virtual std::vector<std::string_view> start(const Call& call) = 0;

  /// Moves what it can from the front of `received` into the call's results, and returns whether the answer is whole.
  /// Throws KernelError on one that is malformed.
  virtual bool take(std::string& received) = 0;

  /// Grows with each piece of the answer that is taken.
  virtual std::size_t progress() const = 0;

  /// How much of the answer has come, as in "3 of 8 rows".
  virtual std::string extent() const = 0;
};

std::unique_ptr<PipeForm> text_form(const Signature& signature);
std::unique_ptr<PipeForm> binary_form(const Signature& signature);

/// Without the blanks at its ends.
std::string_view trimmed(std::string_view line);
/// The start of a child's output, in quotes and safe to show.
std::string quoted_output(std::string_view text);

}  // namespace sraudit
