#pragma once

#include <sys/types.h>
#include <map>
#include <set>
#include <string>

/// What /proc says of the processes on this machine.
namespace sraudit {

/// Every process, under its parent.
std::multimap<pid_t, pid_t> children_by_parent();

/// The files of the program and the libraries that a process has in memory.
std::set<std::string> code_of(pid_t process);

/// The same for all processes under this one, with the scripts that they were started on.
std::set<std::string> code_of_descendants();

}  // namespace sraudit
