#include "core/api/model_impl.h"

namespace switchyard::api {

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
