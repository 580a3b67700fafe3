#pragma once

#include "app/model_arguments.h"
#include "core/exec/run.h"
#include "core/io/npy.h"
#include "core/support/failure.h"

namespace switchyard::app {

/// One stage of a model, and all that it takes to run it.
struct Runnable {
    std::shared_ptr<const Conversion> conversion;
    const Graph *graph = nullptr;
    Feeds feeds;
    RunOptions options;
};

/// The options of the commands that run a model.
class RunArguments {
public:
    /// MODEL, then `own`, then --feed, --seed and the limits, then the options of every model.
    Options around(Options own);
    /// --stage and --random-inputs, for a command that runs one stage once.
    Options stageOptions();

    const std::string &model() const { return m_model; }
    const ModelArguments &modelArguments() const { return m_modelArguments; }
    const std::vector<std::string> &feedArguments() const { return m_feeds; }
    Stage stage() const { return stageFromName(m_stage).value_or(m_usualStage); }
    /// What runs if --stage is not given.
    void setUsualStage(Stage stage) { m_usualStage = stage; }
    bool makesInputs() const { return m_makesInputs; }

    /// Throws UsageError if a limit is negative.
    RunOptions runOptions() const;
    /// The feed of the workspace file, if MODEL is one.
    Feeds workspaceFeeds(const Graph &before) const;
    /// Throws Error if `output`, a file that the command is going to write, is among those that it reads.
    Runnable open(const std::string &output = {}) const;
    void requireNoFeedAt(const std::string &output) const;

private:
    ModelArguments m_modelArguments;
    std::string m_model;
    std::vector<std::string> m_feeds;
    std::string m_stage;
    Stage m_usualStage = Stage::After;
    bool m_makesInputs = false;
    int64_t m_seed = 0;
    int64_t m_maxSteps = 1'000'000'000;
    int64_t m_maxElements = RunOptions().maxElements;
};

/// Each output once, under the name that was asked for. Warns of a dataset that was not drawn to its end.
NamedTensors namedResults(const Runnable &runnable, const Tensors &results);

/// Writes to standard output. Throws Error if that fails, so that an endless trace ends when its reader does.
void printLine(const std::string &line);

} // namespace switchyard::app
