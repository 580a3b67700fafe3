#include "core/pipeline/runtimes.h"

#include "core/dialects/onnx/runtimes/runtime_descriptions.h"
#include "core/pipeline/target_file.h"
#include "core/support/text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace switchyard {
namespace {

Runtime runtimeNamed(const std::string &name)
{
    const Runtime known[] = {
        Runtime(), tensorRtRuntime(), {.name = "flat", .hasLoops = false, .hasConditionals = false, .hasLists = false}};
    const auto *found = name.empty() ? known : std::ranges::find(known, absl::AsciiStrToLower(name), &Runtime::name);
    if (found == std::end(known))
        throw Error(fmt::format("There is no target '{}'.", printable(name)),
                    "Choose onnxruntime, tensorrt or flat, or name a .json file that describes a runtime.");
    return *found;
}

} // namespace

Runtime runtimeFor(const FitOptions &options)
{
    const std::filesystem::path file = targetFileOf(options);
    Runtime runtime = file.empty() ? runtimeNamed(options.target) : readRuntimeFile(file);
    if (options.opset == 0)
        return runtime;
    requireWritableOpset(options.opset);
    if (options.opset > runtime.newestOpset)
        throw Error(fmt::format("The target '{}' reads no opset past {}.", runtime.name, runtime.newestOpset),
                    Remedy("Write {}.", {Setting::Opset, {}, std::to_string(runtime.newestOpset)}));
    runtime.opset = options.opset;
    return runtime;
}

} // namespace switchyard
