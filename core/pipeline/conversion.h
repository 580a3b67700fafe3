#pragma once

#include "core/dialects/model_file.h"
#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/pipeline/model_options.h"

namespace switchyard {

enum class Stage {
    Before, ///< The file as it is, with its outputs chosen and its inputs cut.
    Loops,  ///< Pruned and pinned, with frames turned into While.
    Conds,  ///< With Switch and Merge turned into If and Case.
    After,  ///< With calls inlined, folded and cleaned up.
    Onnx,   ///< Lowered to ONNX's ops. For an ONNX model, it is `after` itself.
};

/// "before", "loops", "conds", "after", "onnx".
std::string_view stageName(Stage stage);
std::optional<Stage> stageFromName(std::string_view name);

/// A model that has been read, so that it can be converted again under other options.
struct Model {
    std::filesystem::path path;
    ModelFile file;
};

/// Of the options, only `signature` and `opDefinitions` matter here. Throws Error or Cancelled.
std::shared_ptr<const Model> loadModel(const std::filesystem::path &path, const ModelOptions &options = {},
                                       const std::stop_token &stop = {});

/// A graph that was built rather than read, as a model that `convert` takes. Messages call it `name`.
std::shared_ptr<const Model> modelOf(Graph graph, const std::string &name = "graph");

/// The stages of one model under one set of options. Immutable, so threads may share it.
struct Conversion {
    std::shared_ptr<const Model> model;
    ModelOptions options;
    /// Those that were kept, each with its types inferred. Nodes keep their ids from one to the next.
    std::map<Stage, std::shared_ptr<const Graph>> stages;
    std::vector<Rewrite> rewrites;
    /// What the options call the loop variables, by origin. Traces and debug sessions take it.
    std::map<NodeId, std::string> variableNames;
    /// The reader's, then the passes'. Each names the file.
    Diagnostics warnings;
    /// What making the `onnx` stage did and said, and the nodes that it had to leave as they were.
    PassReport lowering;
    std::vector<Refusal> refusals;

    const Graph &graph(Stage stage) const { return *stages.at(stage); }
    const Graph &before() const { return graph(Stage::Before); }
    const Graph &after() const { return graph(Stage::After); }
};

struct ConvertSettings {
    /// Keep the stages between `before` and `after` too.
    bool keepAllStages = false;
    /// Run the verifier after each pass.
    bool verifyPasses = false;
    /// Make the `onnx` stage too. Its warnings join the others.
    bool lowerToOnnx = false;
};

/// The least that makes `convert` keep a stage.
ConvertSettings settingsFor(Stage stage);

/// Throws Error, naming the file, if the options do not fit the model; or Cancelled. Control flow that cannot be
/// structured stays as it is, with a warning.
std::shared_ptr<const Conversion> convert(std::shared_ptr<const Model> model, const ModelOptions &options,
                                          const ConvertSettings &settings = {}, const std::stop_token &stop = {});

/// The conversion with its `onnx` stage, which is made if it is not there. Throws as `convert` does.
std::shared_ptr<const Conversion> withOnnxStage(const Conversion &conversion, const std::stop_token &stop = {});

/// Throws one Error that lists the conversion's refusals, if it has any.
void requireWhollyLowered(const Conversion &conversion);

} // namespace switchyard
