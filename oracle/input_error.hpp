#pragma once

#include <stdexcept>

namespace sraudit {

/// The request could not be run as given. The message is one line that says what to change.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace sraudit
