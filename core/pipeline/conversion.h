#pragma once

#include "core/dialects/model_file.h"
#include "core/pipeline/model_options.h"
#include "core/pipeline/stages.h"

namespace switchyard {

class FileBytes;

/// A model that has been read, so that it can be converted again under other options.
struct Model {
    std::filesystem::path path;
    ModelFile file;
};

/// Of the options, only those for reading matter here. Throws Error or Cancelled.
std::shared_ptr<const Model> loadModel(const std::filesystem::path &path, const ModelOptions &options = {});
/// The same, but an invalid model is read too, with its faults. Each of its stages is the graph as it was read, and it
/// can only be shown.
std::shared_ptr<const Model> inspectModel(const std::filesystem::path &path, const ModelOptions &options = {});
/// As loadModel(), or with `allowsFaults` as inspectModel(), for a file's content. Messages call it `name`.
std::shared_ptr<const Model> loadModelBytes(std::shared_ptr<const FileBytes> bytes, const std::string &name,
                                            const ModelOptions &options, bool allowsFaults);

/// A graph that was built rather than read, as a model that `convert` takes. Messages call it `name`.
std::shared_ptr<const Model> modelOf(Graph graph, const std::string &name = "graph");

/// The stages of one model under one set of options. Immutable, so threads may share it.
struct Conversion {
    std::shared_ptr<const Model> model;
    ModelOptions options;
    /// Those that were kept, each with its types inferred.
    std::map<Stage, std::shared_ptr<const Graph>> stages;
    /// On the way to `after`.
    std::vector<Rewrite> rewrites;
    /// The reader's, then those of the stages that `convert` made. Each names the file.
    Diagnostics warnings;
    /// What making each stage past `after` did, said and refused.
    std::map<Stage, PassReport> laterReports;

    const Graph &graph(Stage stage) const { return *stages.at(stage); }
    const Graph &before() const { return graph(Stage::Before); }
    const Graph &after() const { return graph(Stage::After); }
    const Faults &faults() const { return model->file.faults; }
    /// Empty for a stage up to `after`.
    const PassReport &reportOf(Stage stage) const;
};

struct ConvertSettings {
    /// The stages to keep besides `before` and `after`.
    std::vector<Stage> stages;
    /// Run the verifier after each pass.
    bool verifiesPasses = false;
};

/// Throws Error, naming the file, if the options do not fit the model; or Cancelled. Control flow that cannot be
/// structured stays as it is, with a warning.
std::shared_ptr<const Conversion> convert(std::shared_ptr<const Model> model, const ModelOptions &options,
                                          const ConvertSettings &settings = {});

/// The conversion with a stage that it may not have kept. It shares the graphs that it had, so pointers into them
/// hold. Throws as `convert` does.
std::shared_ptr<const Conversion> withStage(const Conversion &conversion, Stage stage);

/// Throws Error if the model has faults, or one that lists the nodes that had to be left as they were in a stage.
void requireNoRefusals(const Conversion &conversion, Stage stage);

} // namespace switchyard
