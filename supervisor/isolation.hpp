#pragma once

#include <sys/types.h>
#include <string_view>

namespace sraudit {

/// Gives this process the state that the kernel would have in a program of its own, whatever the audit inherited: no
/// signal is blocked or ignored, standard input is empty, and the other two streams are `output`. A SIGINT or SIGTERM
/// from outside is passed on to `audit`.
void isolate(std::string_view kernel, int output, pid_t audit);

}  // namespace sraudit
