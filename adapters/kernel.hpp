#pragma once

#include <map>
#include <memory>
#include <sraudit/adapters/call.hpp>
#include <sraudit/adapters/shape.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sraudit {

/// How a kernel gets its randomness.
struct Randomness {
  enum class Kind { bits, seed, hidden };

  Kind kind = Kind::hidden;
  /// How many bits of each word, or of the seed, count.
  int bits = 0;
  /// A seeded kernel that also takes the place in the seed's stream at which to start.
  bool has_offset = false;
  /// What a Python kernel gets its seed as: an int, a JAX key, or a generator of its array library.
  enum class Carrier { integer, key, generator };
  Carrier carrier = Carrier::integer;

  /// bits:N, seed, seed:64, either with +offset, or hidden. Throws InputError.
  static Randomness parse(std::string_view text);
  std::string name() const;

  bool has_words() const { return kind == Kind::bits; }
  bool has_seed() const { return kind == Kind::seed; }
  /// The width of a word in bytes, and 0 without words.
  int word_bytes() const { return has_words() ? (bits > 32 ? 8 : 4) : 0; }
};

/// Whether a result is a code of the destination, or the rounded value held in the source format.
enum class Output { code, value };

struct Signature {
  Format from;
  Format to;
  Randomness randomness;
  Output output = Output::code;
  /// Holds each value in place of the source format, for a kernel whose results come in several types.
  std::optional<Format> holder;
  Shape shape;

  /// The format whose codes the kernel writes.
  const Format& result_format() const { return output == Output::code ? to : holder ? *holder : from; }
};

/// The kernel reported that a call failed. The message's first line completes "the kernel ...", and any further
/// lines are a traceback.
class KernelError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call that never returned.
class KernelHang : public KernelError {
 public:
  using KernelError::KernelError;
};

/// The kernel returned, but its results have another shape or number than its inputs call for.
class MisshapenResult : public KernelError {
 public:
  using KernelError::KernelError;
};

/// A kernel whose shape is not fixed was about to spend seconds compiling for this call's, and did not run.
struct WouldCompile {};

/// Throws KernelError unless the status that a kernel returned is 0.
inline void check_status(int status) {
  if (status != 0) throw KernelError("returns the error " + std::to_string(status));
}

/// How a view's calls become those of the user's kernel.
struct Widening {
  /// Each `own` elements become `whole` ones, and a call gets `spare` more.
  std::size_t own = 1;
  std::size_t whole = 1;
  std::size_t spare = 0;
  /// How many more times a call's arrays are held in memory.
  std::size_t copies = 0;
  /// Each element costs so much more that a default audit should ask for no very long call.
  bool is_slow = false;
};

class DrawWatcher;

/// The code under audit.
class Kernel {
 public:
  Kernel(std::string name, Signature signature) : name_(std::move(name)), signature_(std::move(signature)) {}
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  /// Fills the call's results, or throws KernelError.
  virtual void run(const Call& call) = 0;

  /// Facts for a result's provenance, such as the versions of the libraries behind the kernel.
  virtual std::map<std::string, std::string> provenance() const { return {}; }

  /// Whether it is likely to take tens of nanoseconds an element, so that a default audit should ask less of it.
  virtual bool is_interpreted() const { return false; }

  /// Whether its calls cross a pipe as text, which is slower still.
  virtual bool speaks_text() const { return false; }

  /// Whether it takes a moment to compile for each new shape, as all of JAX does, and so should be given a few dozen.
  virtual bool compiles_each_shape() const { return false; }

  /// Whether its inputs can lie in memory in another order than row-major.
  virtual bool takes_strides() const { return false; }

  virtual Widening widening() const { return {}; }

  /// Null unless its draws may come from a library's samplers. This kernel must outlive the watcher.
  virtual std::unique_ptr<DrawWatcher> watch_draws();

  /// Where the kernel wrote to its inputs, if it did and can tell.
  virtual std::string traceback_of_write() const { return {}; }

  const std::string& name() const { return name_; }
  const Signature& signature() const { return signature_; }

 private:
  std::string name_;
  Signature signature_;
};

/// A kernel that notes, in the calls that it is given, what it draws from its library's samplers.
class DrawWatcher : public Kernel {
 public:
  struct Supply {
    /// The same code as a kernel that takes those draws as its words, or null. It throws KernelError on a call that
    /// draws otherwise, and needs only the watched kernel to outlive it.
    std::unique_ptr<Kernel> kernel;
    /// The sampler, as in "torch.randint". Without a kernel, why not, as in "it draws twice for each element".
    std::string text;
  };

  using Kernel::Kernel;

  virtual Supply supply() = 0;
};

}  // namespace sraudit
