#pragma once

#include <cstdio>
#include <memory>
#include <type_traits>
#include <vector>

namespace sraudit {

/// Vectors that wait in a temporary file without a name, and come back in their order. Throws InputError.
class Spool {
 public:
  /// An error says that `what` cannot be held, and offers `remedy`.
  Spool(const char* what, const char* remedy);

  template <class T>
    requires std::is_trivially_copyable_v<T>
  void put(const std::vector<T>& values) {
    const std::size_t size = values.size();
    write(&size, sizeof size);
    write(values.data(), size * sizeof(T));
  }

  /// Where the next vector will be put.
  long place() const { return std::ftell(file_.get()); }
  /// Goes back to a vector. None may be put after that.
  void rewind(long place = 0);

  template <class T>
  void get(std::vector<T>& values) {
    std::size_t size = 0;
    read(&size, sizeof size);
    values.resize(size);
    read(values.data(), size * sizeof(T));
  }

 private:
  void require(bool holds) const;
  void write(const void* data, std::size_t bytes);
  void read(void* data, std::size_t bytes);

  const char* what_;
  const char* remedy_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace sraudit
