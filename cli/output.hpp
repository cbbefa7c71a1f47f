#pragma once

#include <functional>
#include <map>
#include <optional>
#include <sraudit/reports/timing.hpp>
#include <sraudit/request/forms.hpp>
#include <string>
#include <vector>

namespace sraudit::cli {

/// Where a command's answer goes: its text to the terminal, and each other form to the file that was named for it.
class Output {
 public:
  /// "-" is standard output, and the text then goes nowhere. Throws InputError at once if a file cannot be written, if
  /// two outputs have one, if it is among the inputs, or if it holds something else than a report of its form.
  explicit Output(std::map<Form, std::string> paths, std::map<std::string, std::string> fields = {},
                  const std::vector<std::string>& inputs = {});

  /// Throws InputError if an output would reach that file, standard input for "-", or a file of that kernel.
  void protect(const std::string& input) const;
  /// The same for a file that is both read and replaced, and need not be there yet.
  void protect_checkpoint(const std::string& checkpoint) const;

  bool wants_text() const;
  bool wants(Form form) const { return paths_.contains(form); }
  /// What the user adds to a result's provenance.
  const std::map<std::string, std::string>& fields() const { return fields_; }
  /// It has run since the command began.
  const Stopwatch& stopwatch() const { return stopwatch_; }
  /// Only JUnit needs a time. Without one, a result is the same from run to run.
  void record_time(const Stopwatch& stopwatch, std::map<std::string, std::string>& provenance) const {
    if (wants(Form::junit)) stopwatch.record(provenance);
  }

  /// Renders only the forms that are wanted. One that cannot be written does not keep the others back. It is no
  /// error that nobody reads standard output.
  void write(const std::string& text, const std::function<std::string(Form)>& render) const;
  void write(const std::string& text, const std::string& json) const;

 private:
  std::map<Form, std::string> paths_;
  std::map<std::string, std::string> fields_;
  Stopwatch stopwatch_;
};

/// Standard output is a pipe that its reader has closed, as `head` does.
struct ReaderGone {};

/// Throws InputError that names the option, or ReaderGone. A file is replaced whole, or left as it was.
void write_file(const std::string& path, const std::string& contents, const std::string& option);

}  // namespace sraudit::cli
