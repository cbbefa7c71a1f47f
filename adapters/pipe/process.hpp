#pragma once

#include <sraudit/adapters/open.hpp>

namespace sraudit {

inline constexpr std::string_view process_prefix = "exec:";

/// A program that speaks the protocol of docs/pipe.md, named as exec:COMMAND. Each thread that calls the kernel at
/// once has a process of its own.
///
/// The program is started and tried on a plain input here, and if that fails it cannot speak the protocol, which is
/// an InputError. What goes wrong later is a KernelError. It has stalled when it neither reads nor answers for
/// `timeout` seconds longer than its speed so far accounts for.
std::unique_ptr<Kernel> open_process(const KernelRequest& request, double timeout = 10);

}  // namespace sraudit
