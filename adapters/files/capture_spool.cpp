#include <sraudit/adapters/files/capture_spool.hpp>

#include <fmt/format.h>
#include <unistd.h>
#include <filesystem>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {

void Spool::require(bool holds) const {
  if (holds) return;
  throw InputError(fmt::format("{} cannot be held in a temporary file ({}): set TMPDIR to a folder with room, or {}",
                               what_, std::generic_category().message(errno), remedy_));
}

Spool::Spool(const char* what, const char* remedy) : what_(what), remedy_(remedy) {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "sraudit-XXXXXX";
  errno = error.value();
  const int descriptor = error ? -1 : mkstemp(path.data());
  require(descriptor >= 0);
  unlink(path.c_str());
  file_.reset(fdopen(descriptor, "w+b"));
  require(file_ != nullptr);
}

void Spool::rewind(long place) { require(std::fseek(file_.get(), place, SEEK_SET) == 0); }

void Spool::write(const void* data, std::size_t bytes) {
  require(bytes == 0 || std::fwrite(data, bytes, 1, file_.get()) == 1);
}

void Spool::read(void* data, std::size_t bytes) { require(bytes == 0 || std::fread(data, bytes, 1, file_.get()) == 1); }

}  // namespace sraudit
