#pragma once

#include <switchyard/conversion.h>

#include "core/api/model_impl.h"
#include "core/exec/program.h"
#include "core/support/failure.h"

#include <mutex>

namespace switchyard::api {

using Stages = std::shared_ptr<const core::Conversion>;

core::Stage toCore(Stage stage);
TensorInfo infoOf(const std::string &name, core::Value value);
/// Those that hold handles keep `stages` alive.
NamedTensors toPublic(const core::Feeds &tensors, const Stages &stages);

/// All that a run needs.
struct PreparedRun {
    Stages stages;
    std::shared_ptr<const core::Graph> graph;
    core::Feeds feeds;
    core::RunOptions options;
    std::function<void(core::Diagnostic)> warn;

    /// The results by their names. It also gives any warning about them.
    NamedTensors finish(const core::Tensors &results) const;
};

struct Conversion::Impl {
    Impl(Stages converted, Model loaded) : basic(converted), source(loaded), m_fullest(std::move(converted)) {}

    /// As guarded(), and an error names the model's file.
    template <class Work>
    auto inFile(const std::stop_token &stop, Work work) const
    {
        return guarded(stop, [&] { return namingFile(basic->model->path, work); });
    }

    const core::Workspace &workspace() const { return Bridge::open(source)->workspace; }

    /// Most callers want only `before` and `after`, so the other stages are made when they are first asked for.
    Stages having(const std::vector<Stage> &wanted) const;
    /// The same, but it throws Error unless the stage can run.
    Stages runnable(Stage stage) const;

    /// `given`, fitted to the inputs of `fed`, over the workspace's own.
    core::Feeds feedsOver(const NamedTensors &given, const core::Graph &fed) const;
    PreparedRun prepare(const NamedTensors &feeds, const RunOptions &options) const;

    const Stages basic;
    const Model source;

private:
    mutable std::mutex m_mutex;
    mutable Stages m_fullest;
};

/// `given`, under the names and in the dtypes of the graph's inputs.
core::Feeds fittedFeeds(const NamedTensors &given, const core::Graph &fed);

} // namespace switchyard::api
