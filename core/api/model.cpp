#include "core/api/model_impl.h"
#include "core/dialects/onnx/file/onnx_nesting.h"
#include "core/tensor/limits.h"

namespace switchyard::api {

void setLimits(const Limits &limits)
{
    if (limits.maxTensorBytes < 0)
        throw Error("maxTensorBytes cannot be negative.");
    if (limits.maxNesting < 0 || limits.maxNesting > core::highestNestingLimit)
        throw Error("maxNesting must be between 0 and " + std::to_string(core::highestNestingLimit) + ".");
    core::AllocationLimit::setDefault(limits.maxTensorBytes > 0 ? limits.maxTensorBytes : core::defaultTensorLimit);
    core::chosenNestingLimit = limits.maxNesting;
}

std::vector<std::string> Model::signatures() const
{
    return m_impl->model->file.signatures;
}

Model loadModel(const std::filesystem::path &path, const LoadOptions &options, const std::stop_token &stop)
{
    return guarded([&] {
        core::Workspace workspace =
            core::isWorkspaceFile(path) ? core::loadWorkspace(path) : core::Workspace{.model = path};
        workspace.options = core::overlaid(
            workspace.options,
            {.signature = options.signature, .opDefinitions = options.opDefinitions, .maxNodes = options.maxNodes});
        return Bridge::make<Model>(core::loadModel(workspace.model, workspace.options, stop), workspace, path);
    });
}

} // namespace switchyard::api
