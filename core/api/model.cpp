#include "core/api/language.h"
#include "core/api/model_impl.h"
#include "core/dialects/onnx/file/onnx_nesting.h"
#include "core/pipeline/input_guard.h"
#include "core/support/file_bytes.h"

#include <atomic>

namespace switchyard::api {
namespace {

namespace fs = std::filesystem;

std::atomic<int64_t> maxTensorBytes = 0;
std::atomic<int> maxNesting = 0;

/// Files are read and guarded in later calls too, perhaps after the working folder has changed.
core::Paths absolutePaths(const core::Paths &paths)
{
    return transformed(paths, [](const fs::path &path) { return path.empty() ? path : fs::absolute(path); });
}

core::ModelOptions readingOptions(const LoadOptions &options)
{
    requireNotNegative(options.maxNodes, "maxNodes");
    return {.signature = options.signature,
            .opDefinitions = absolutePaths(options.opDefinitions),
            .maxNodes = options.maxNodes};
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

Model loadModel(const fs::path &path, const LoadOptions &options, const std::stop_token &stop)
{
    return guarded(stop, [&] {
        core::Workspace workspace =
            core::isWorkspaceFile(path) ? core::loadWorkspace(fs::absolute(path)) : core::Workspace{.model = path};
        workspace.options = core::overlaid(workspace.options, readingOptions(options));
        core::ScopedContext reading;
        if (!options.mapFiles)
            reading.minMappedBytes = INT64_MAX;
        auto model = (options.allowFaults ? core::inspectModel : core::loadModel)(workspace.model, workspace.options);
        workspace.model = fs::absolute(workspace.model);
        core::Paths files = model->file.files;
        files.push_back(path);
        return Bridge::make<Model>(std::move(model), workspace, path, absolutePaths(files));
    });
}

Model loadModelFromBytes(std::string bytes, const LoadOptions &options, const std::stop_token &stop)
{
    return guarded(stop, [&] {
        const core::Workspace workspace = {.options = readingOptions(options)};
        const auto held = core::FileBytes::holding(std::move(bytes));
        return Bridge::make<Model>(core::loadModelBytes(held, "<bytes>", workspace.options, options.allowFaults),
                                   workspace, "", core::Paths(), held);
    });
}

} // namespace switchyard::api
