#include <sraudit/supervisor/kernel_output.hpp>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <sraudit/adapters/files/streams.hpp>
#include <string>
#include <system_error>

namespace sraudit {

KernelOutput::KernelOutput() {
  if (pipe2(ends_.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe for what the kernel prints");
}

KernelOutput::~KernelOutput() {
  pass_on();
  for (const int end : ends_) close(end);
}

void KernelOutput::pass_on() const {
  int waiting = 0;
  if (ioctl(ends_[0], FIONREAD, &waiting) != 0 || waiting == 0) return;
  std::string text(waiting, '\0');
  text.resize(std::max<ssize_t>(read(ends_[0], text.data(), text.size()), 0));
  remark(text);
}

}  // namespace sraudit
