#pragma once

#include <stdexcept>
#include <string>

namespace sraudit {

/// The request could not be run as given. The message is one line that says what to change.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

inline void require(bool holds, const std::string& message) {
  if (!holds) throw InputError(message);
}

}  // namespace sraudit
