#include <sraudit/properties/run/long_array.hpp>

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <system_error>
#include <vector>

namespace sraudit {
namespace {

constexpr std::size_t huge_page = std::size_t{1} << 21;

[[noreturn]] void throw_lack_of(std::size_t bytes) {
  throw std::system_error(errno, std::generic_category(), fmt::format("cannot get {} MiB for a call", bytes >> 20));
}

}  // namespace

void LongArray::release() {
  if (pages_ != nullptr) munmap(pages_, bytes_);
  pages_ = nullptr, bytes_ = 0, has_repeats_ = false;
}

std::byte* LongArray::reserve(std::size_t bytes) {
  if (has_repeats_) release();
  if (bytes <= bytes_) return pages_;
  bytes += huge_page - bytes % huge_page;
  // Growing keeps the pages that were touched.
  void* memory = pages_ != nullptr ? mremap(pages_, bytes_, bytes, MREMAP_MAYMOVE)
                                   : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_lack_of(bytes);
  madvise(memory, bytes, MADV_HUGEPAGE);
  bytes_ = bytes;
  return pages_ = static_cast<std::byte*>(memory);
}

bool LongArray::repeat(Column column, std::size_t count, std::size_t period) {
  const std::size_t start = reinterpret_cast<std::uintptr_t>(column.data) - reinterpret_cast<std::uintptr_t>(pages_);
  const std::size_t bytes = period * column.width;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);
  if (start >= bytes_ || bytes % page != 0 || file_size.rlim_cur < bytes) return false;
  // The pattern as it lies from the start of a page.
  std::vector<std::byte> pattern(bytes);
  std::rotate_copy(column.data, column.data + bytes - start % page, column.data + bytes, pattern.begin());
  const int file = memfd_create("sraudit", MFD_CLOEXEC);
  const bool is_written = file >= 0 && write(file, pattern.data(), bytes) == std::ssize(pattern);
  // The margins get it too. A page that is written to becomes a copy of its own.
  bool is_mapped = is_written;
  for (std::size_t first = start - start % page; is_mapped && first < start + count * column.width; first += bytes) {
    has_repeats_ = true;
    is_mapped = mmap(pages_ + first, std::min(bytes, bytes_ - first), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
                     file, 0) != MAP_FAILED;
  }
  if (file >= 0) close(file);
  if (is_written && !is_mapped) throw_lack_of(bytes_);
  return is_mapped;
}

}  // namespace sraudit
