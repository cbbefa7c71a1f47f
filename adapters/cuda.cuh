#pragma once

#include <cuda_runtime.h>
#include <bit>
#include <cstring>
#include <sraudit/adapters/device/lane.hpp>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#ifndef __CUDACC_RELAXED_CONSTEXPR__
#error "compile with --expt-relaxed-constexpr, which lets the GPU run the same rule code as the CPU"
#endif

/// Exports `__device__ Y function(X x, Word bits)` for `sraudit audit lib.so:symbol --random bits:N`.
/// X and Y are any types as wide as the formats' codes, and Word is uint32_t, or uint64_t when N > 32.
#define SRAUDIT_CUDA_KERNEL(symbol, function)                                                                   \
  struct symbol##_sraudit_round : sraudit::cuda::Types<decltype(function)> {                                    \
    static __device__ __forceinline__ Y round(X x, Word word) { return to_code(function(from_code(x), word)); } \
  };                                                                                                            \
  SRAUDIT_CUDA_EXPORT int symbol(std::size_t size, const void* x, const void* words, void* y) {                 \
    return sraudit::cuda::run_batch<symbol##_sraudit_round>(size, x, words, y);                                 \
  }                                                                                                             \
  SRAUDIT_CUDA_EXPORT const char* symbol##_sraudit_device(int version, sraudit::device::Counter* counter) {     \
    return sraudit::cuda::open<symbol##_sraudit_round>(version, counter);                                       \
  }

#define SRAUDIT_CUDA_EXPORT extern "C" __attribute__((visibility("default")))

namespace sraudit::cuda {

template <class T>
using CodeOf = std::tuple_element_t<std::countr_zero(sizeof(T)),
                                    std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>>;

template <class Function>
struct Types {
  static_assert(sizeof(Function*) == 0, "the function must be `__device__ Y f(X x, uint32_t bits)`");
};

/// Values travel as their bits, so that a signalling NaN stays as it is.
template <class Result, class Input, class Bits, bool never_throws>
struct Types<Result(Input, Bits) noexcept(never_throws)> {
  static_assert(std::is_unsigned_v<Bits> && sizeof(Bits) >= 4, "the random bits must be a uint32_t or a uint64_t");
  using Value = std::remove_cvref_t<Input>;
  using X = CodeOf<Value>;
  using Word = CodeOf<Bits>;
  using Y = CodeOf<Result>;

  static __device__ Value from_code(X code) { return with_bits_of<Value>(code); }
  static __device__ Y to_code(Result result) { return with_bits_of<Y>(result); }

  template <class To, class From>
  static __device__ To with_bits_of(From from) {
    static_assert(sizeof(To) == sizeof(From), "an input or a result must take 1, 2, 4 or 8 bytes");
    To to;
    memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
  }
};

inline constexpr unsigned block_size = 256;

inline unsigned blocks_for(std::size_t threads) { return static_cast<unsigned>((threads - 1) / block_size + 1); }

/// Device memory that only grows.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { cudaFree(data_); }

  cudaError_t reserve(std::size_t bytes) {
    if (bytes <= capacity_) return cudaSuccess;
    cudaFree(std::exchange(data_, nullptr));
    const cudaError_t error = cudaMalloc(&data_, std::bit_ceil(bytes));
    capacity_ = error == cudaSuccess ? std::bit_ceil(bytes) : 0;
    return error;
  }

  cudaError_t upload(const void* from, std::size_t bytes) {
    if (const cudaError_t error = reserve(bytes)) return error;
    return cudaMemcpyAsync(data_, from, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread);
  }

  /// Waits for this thread's kernel, and so returns its fault too.
  cudaError_t download(void* to, std::size_t bytes, std::size_t offset = 0) const {
    if (const cudaError_t error = cudaGetLastError()) return error;
    if (const cudaError_t error =
            cudaMemcpyAsync(to, as<char>() + offset, bytes, cudaMemcpyDeviceToHost, cudaStreamPerThread))
      return error;
    return cudaStreamSynchronize(cudaStreamPerThread);
  }

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  void* data_ = nullptr;
  std::size_t capacity_ = 0;
};

template <class Round>
__global__ void __launch_bounds__(block_size) round_elements(std::size_t size, const typename Round::X* x,
                                                             const typename Round::Word* words, typename Round::Y* y) {
  const std::size_t i = std::size_t{blockIdx.x} * block_size + threadIdx.x;
  if (i < size) y[i] = Round::round(x[i], words[i]);
}

template <class Round>
int run_batch(std::size_t size, const void* x, const void* words, void* y) {
  using X = typename Round::X;
  using Word = typename Round::Word;
  using Y = typename Round::Y;
  thread_local Buffer inputs, bits, results;
  if (size == 0) return cudaSuccess;
  if (const cudaError_t error = inputs.upload(x, size * sizeof(X))) return error;
  if (const cudaError_t error = bits.upload(words, size * sizeof(Word))) return error;
  if (const cudaError_t error = results.reserve(size * sizeof(Y))) return error;
  round_elements<Round><<<blocks_for(size), block_size, 0, cudaStreamPerThread>>>(size, inputs.as<X>(), bits.as<Word>(),
                                                                                  results.as<Y>());
  return results.download(y, size * sizeof(Y));
}

template <class Round>
__global__ void __launch_bounds__(block_size) count_lanes(const __grid_constant__ device::Launch launch,
                                                          std::uint32_t* tallies, device::UnusualCases* unusual_cases) {
  const std::uint32_t lane = blockIdx.x * block_size + threadIdx.x;
  if (lane < launch.lanes()) tallies[lane] = device::Lane<Round>(launch, lane).run(unusual_cases[lane]);
}

/// The memory of one exported function's counts. One thread uses it at a time.
template <class Round>
struct Counts {
  static inline Buffer tallies;
  static inline Buffer unusual_cases;
};

template <class Round>
int count(const device::Launch* launch, std::uint32_t* tallies, device::UnusualCases* unusual_cases) {
  Buffer& own_tallies = Counts<Round>::tallies;
  Buffer& own_oddities = Counts<Round>::unusual_cases;
  const std::size_t lanes = launch->lanes();
  if (const cudaError_t error =
          cudaMemsetAsync(own_tallies.as<void>(), device::not_run & 0xff, lanes * sizeof *tallies, cudaStreamPerThread))
    return error;
  count_lanes<Round><<<blocks_for(lanes), block_size, 0, cudaStreamPerThread>>>(
      *launch, own_tallies.as<std::uint32_t>(), own_oddities.as<device::UnusualCases>());
  if (const cudaError_t error = own_tallies.download(tallies, lanes * sizeof *tallies)) return error;

  std::uint32_t any = 0;
  for (std::size_t lane = 0; lane < lanes; ++lane) any |= tallies[lane];
  return (any & device::has_unusual_cases) == 0 ? cudaSuccess
                                                : own_oddities.download(unusual_cases, lanes * sizeof *unusual_cases);
}

inline const char* describe(int error) { return cudaGetErrorString(static_cast<cudaError_t>(error)); }

/// Whatever can go wrong through no fault of the kernel is made to go wrong here.
template <class Round>
const char* open(int version, device::Counter* counter) {
  if (version != device::interface_version) return "it was built with another version of sraudit's headers: rebuild it";
  static std::string problem;
  static cudaDeviceProp gpu;
  const auto refuse = [](const std::string& what, cudaError_t error) {
    return (problem = what + " (" + describe(error) + ")").c_str();
  };
  if (const cudaError_t error = cudaGetDeviceProperties(&gpu, 0))
    return refuse("it needs an NVIDIA GPU and its driver", error);
  const std::string name = gpu.name;
  if (const cudaError_t error = Counts<Round>::tallies.reserve(device::most_lanes * sizeof(std::uint32_t)))
    return refuse("the " + name + " cannot be used", error);
  if (const cudaError_t error = Counts<Round>::unusual_cases.reserve(device::most_lanes * sizeof(device::UnusualCases)))
    return refuse("the " + name + " cannot be used", error);
  cudaFuncAttributes attributes;
  if (const cudaError_t error = cudaFuncGetAttributes(&attributes, count_lanes<Round>))
    return refuse("it must be built for the " + name + ", which is sm_" + std::to_string(10 * gpu.major + gpu.minor),
                  error);
  *counter = {
      gpu.name, sizeof(typename Round::X), sizeof(typename Round::Word), sizeof(typename Round::Y), count<Round>,
      describe};
  return nullptr;
}

}  // namespace sraudit::cuda
