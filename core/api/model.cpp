#include "core/api/language.h"
#include "core/api/model_impl.h"
#include "core/dialects/onnx/file/onnx_nesting.h"
#include "core/support/file_bytes.h"

#include <atomic>

namespace switchyard::api {
namespace {

std::atomic<int64_t> maxTensorBytes = 0;
std::atomic<int> maxNesting = 0;

core::ModelOptions readingOptions(const LoadOptions &options)
{
    requireNotNegative(options.maxNodes, "maxNodes");
    return {.signature = options.signature, .opDefinitions = options.opDefinitions, .maxNodes = options.maxNodes};
}

} // namespace

core::Context libraryContext(const std::stop_token &stop)
{
    core::Context context = {.maxNesting = maxNesting, .stop = stop, .spelling = spellForCaller};
    if (const int64_t bytes = maxTensorBytes; bytes > 0)
        context.maxTensorBytes = bytes;
    return context;
}

void setLimits(const Limits &limits)
{
    requireNotNegative(limits.maxTensorBytes, "maxTensorBytes");
    if (limits.maxNesting < 0 || limits.maxNesting > core::highestNestingLimit)
        throw Error(optionName("maxNesting") + " must be between 0 and " + std::to_string(core::highestNestingLimit)
                    + ".");
    maxTensorBytes = limits.maxTensorBytes;
    maxNesting = limits.maxNesting;
}

std::vector<std::string> Model::signatures() const
{
    return m_impl->model->file.signatures;
}

Model loadModel(const std::filesystem::path &path, const LoadOptions &options, const std::stop_token &stop)
{
    return guarded(stop, [&] {
        core::Workspace workspace =
            core::isWorkspaceFile(path) ? core::loadWorkspace(path) : core::Workspace{.model = path};
        workspace.options = core::overlaid(workspace.options, readingOptions(options));
        core::ScopedContext reading;
        if (!options.mapFiles)
            reading.minMappedBytes = INT64_MAX;
        auto model = (options.allowFaults ? core::inspectModel : core::loadModel)(workspace.model, workspace.options);
        // Conversion::saveWorkspace() names it, perhaps after the working folder has changed.
        workspace.model = std::filesystem::absolute(workspace.model);
        return Bridge::make<Model>(std::move(model), workspace, path);
    });
}

Model loadModelFromBytes(std::string bytes, const LoadOptions &options, const std::stop_token &stop)
{
    return guarded(stop, [&] {
        const core::Workspace workspace = {.options = readingOptions(options)};
        const auto held = core::FileBytes::holding(std::move(bytes));
        return Bridge::make<Model>(core::loadModelBytes(held, "<bytes>", workspace.options, options.allowFaults),
                                   workspace, "", held);
    });
}

} // namespace switchyard::api
