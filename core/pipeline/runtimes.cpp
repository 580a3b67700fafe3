#include "core/pipeline/runtimes.h"

#include "core/support/error.h"

namespace switchyard {

Runtime runtimeFor(const FitOptions &options)
{
    Runtime runtime;
    if (options.target == "flat")
        runtime = {.name = "flat", .hasLoops = false, .hasConditionals = false, .hasLists = false};
    else if (options.target == "tensorrt")
        runtime = {.name = "tensorrt", .hasLists = false, .allowsShapesToVary = false, .needsScalarConditions = true};
    else if (!options.target.empty() && options.target != runtime.name)
        throw Error("There is no target '" + options.target + "'.", "Choose onnxruntime, tensorrt or flat.");
    runtime.opset = options.opset;
    return runtime;
}

} // namespace switchyard
