#include <sraudit/adapters/device/device.hpp>

#include <fmt/format.h>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {

DeviceKernel::DeviceKernel(const KernelRequest& request, void* batch, device::Entry entry)
    : Kernel(request.name, {request.from, request.to, *request.randomness, request.output}),
      batch_(reinterpret_cast<decltype(batch_)>(batch)) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) throw InputError(fmt::format("cannot run '{}': {}", name(), problem));
  };
  const Randomness& randomness = signature().randomness;
  require(!request.scalar, "a device function is exported as a batch function, so leave out --scalar");
  require(randomness.has_words(), "a device function takes its random bits, so use --random bits:N");
  if (const char* problem = entry(device::interface_version, &counter_)) require(false, problem);

  const auto require_width = [&](std::string_view what, int bytes, const std::string& declared, int needed) {
    require(bytes == needed, fmt::format("its {} has {} bits, and {} needs {}", what, 8 * bytes, declared, 8 * needed));
  };
  require_width("input", counter_.input_bytes, "--from " + request.from.name, request.from.bytes());
  require_width("random word", counter_.word_bytes, "--random " + randomness.name(), randomness.word_bytes());
  require_width(
      "result", counter_.result_bytes,
      request.output == Output::value ? "--output value" : "--to " + request.to.name + " without --output value",
      signature().result_format().bytes());
}

void DeviceKernel::run(const Call& call) {
  const int status = batch_(call.size, call.x().data, call.words.data, call.y().data);
  if (status != 0) throw KernelError(describe_fault(status));
}

void DeviceKernel::count(const device::Launch& launch, std::uint32_t* tallies,
                         device::UnusualCases* unusual_cases) const {
  const int status = counter_.count(&launch, tallies, unusual_cases);
  if (status == 0) return;
  // A fault takes the whole launch with it, so the input to blame is known no better than this.
  const Format& from = signature().from;
  throw KernelError(fmt::format("{} on an input from {} to {}", describe_fault(status), from.hex(launch.x),
                                from.hex(launch.x + (launch.inputs - 1) * launch.x_step)));
}

std::string DeviceKernel::describe_fault(int status) const {
  return fmt::format("faults on the device (error {}, {})", status, counter_.describe(status));
}

}  // namespace sraudit
