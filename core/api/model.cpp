#include "core/api/model_impl.h"
#include "core/api/spellings.h"
#include "core/dialects/onnx/file/onnx_nesting.h"

#include <atomic>

namespace switchyard::api {
namespace {

std::atomic<int64_t> maxTensorBytes = 0;
std::atomic<int> maxNesting = 0;

} // namespace

core::Context libraryContext(const std::stop_token &stop)
{
    core::Context context = {.maxNesting = maxNesting, .stop = stop, .spelling = core::spellAsField};
    if (const int64_t bytes = maxTensorBytes; bytes > 0)
        context.maxTensorBytes = bytes;
    return context;
}

void setLimits(const Limits &limits)
{
    if (limits.maxTensorBytes < 0)
        throw Error("maxTensorBytes cannot be negative.");
    if (limits.maxNesting < 0 || limits.maxNesting > core::highestNestingLimit)
        throw Error("maxNesting must be between 0 and " + std::to_string(core::highestNestingLimit) + ".");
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
        workspace.options = core::overlaid(
            workspace.options,
            {.signature = options.signature, .opDefinitions = options.opDefinitions, .maxNodes = options.maxNodes});
        return Bridge::make<Model>(core::loadModel(workspace.model, workspace.options), workspace, path);
    });
}

} // namespace switchyard::api
