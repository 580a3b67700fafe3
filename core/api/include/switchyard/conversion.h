#pragma once

#include "model.h"
#include "tensor.h"

#include <functional>
#include <map>
#include <optional>

namespace switchyard::api {

/// Inputs or outputs by name. For an input, "x" and "x:0" are the same.
using NamedTensors = std::map<std::string, Tensor>;

enum class Stage {
    Before, ///< The model as it is.
    Loops,  ///< Pruned and pinned, with each frame a While.
    Conds,  ///< With Switch and Merge turned into If and Case.
    After,  ///< With calls inlined, folded and cleaned up.
    Onnx,   ///< Lowered to ONNX's ops.
    Fitted, ///< `After`, rewritten for the target.
};

// An option that is not explained here means what the command line's flag of that name does.

/// The sizes from `lowest` to `highest`, both included. One size pins a dimension.
struct DimRange {
    DimRange(int64_t size = 0) : lowest(size), highest(size) {}
    DimRange(int64_t from, int64_t to) : lowest(from), highest(to) {}

    int64_t lowest;
    int64_t highest;
};

struct ConvertOptions {
    std::vector<std::string> outputs = {};
    std::vector<std::string> inputs = {};
    /// --set
    NamedTensors pins = {};
    /// --shape
    std::map<std::string, Shape> shapes = {};
    /// False is --no-fold.
    bool fold = true;
    bool keepInputs = false;
    /// --dim
    std::map<std::string, DimRange> dims = {};
    /// By input, a name or "" for each axis, as --shape can give.
    std::map<std::string, std::vector<std::string>> dimNames = {};
    /// "onnxruntime", "tensorrt", "flat", or the path of a JSON file.
    std::string target = {};
    /// By the name of a loop; "" stands for each whose count is not known.
    std::map<std::string, int64_t> maxTrips = {};
    /// --take
    std::map<std::string, std::string> takes = {};
    bool stateAsIo = false;
    /// False is --no-fuse.
    bool fuse = true;
    /// 0 leaves it to the target, and else to the model.
    int opset = 0;
};

enum class Format { FromEnding, GraphDef, GraphDefText, GraphDefJson, Onnx };

struct SaveOptions {
    Format format = Format::FromEnding;
    bool partial = false;
    bool verify = false;
    /// What to verify with. Other inputs are made up.
    NamedTensors feeds = {};
    /// For floats in verifying, both absolute and relative.
    double tolerance = 1e-4;
    /// As with several of --feed: each is one trial, and lies over `feeds`. These also give a rank to an input that has
    /// none.
    std::vector<NamedTensors> feedSets = {};
};

struct SavedBytes {
    std::string bytes;
    std::vector<Diagnostic> warnings;
};

struct SplitOptions {
    /// An outermost loop, or "" for the only one.
    std::string loop = {};
    /// What to check the parts with, which also gives ranks to inputs that have none. Other inputs are made up.
    NamedTensors feeds = {};
};

enum class Theme { Light, Dark };

struct SvgOptions {
    /// Drawn side by side.
    std::vector<Stage> stages = {Stage::After};
    std::string region = {};
    std::optional<int> expand = {};
    bool changes = false;
    Theme theme = Theme::Light;
    /// False is --no-boxes.
    bool boxes = true;
};

struct CodeOptions {
    Stage stage = Stage::After;
    std::string region = {};
    bool modules = false;
};

struct RunOptions {
    Stage stage = Stage::After;
    uint64_t seed = 0;
    /// 0 sets no limit.
    int64_t maxSteps = 0;
    int64_t maxElements = 10'000;
    /// Takes each line that a Print op writes.
    std::function<void(const std::string &)> print = {};
    bool randomInputs = false;
    /// Takes each warning, such as that the feeds disagree on a named dimension.
    std::function<void(const Diagnostic &)> warn = {};
};

/// --change. In `Conds` it reaches the same readers as in the file; later stages merge and bypass nodes.
struct TraceChange {
    std::string name;
    Tensor value;
    /// Only in this iteration of each enclosing loop, outermost first. Loops past its end match in every iteration.
    std::vector<int64_t> within = {};
};

struct TraceOptions {
    RunOptions run = {};
    std::vector<std::string> watches = {};
    bool stopOnNan = false;
    /// Only then are infinities reported. A mask of -inf and 0 is passed over.
    bool stopOnInf = false;
    std::vector<TraceChange> changes = {};
};

/// What `switchyard trace` prints a line for.
struct TraceEvent {
    enum class Kind { Branch, Iteration, LoopEnd, Element, StreamEnd, NaN, Watch, Infinity };

    Kind kind = Kind::Branch;
    /// For a Watch, its expression.
    std::string node;
    /// The iteration of each enclosing loop, outermost first.
    std::vector<int64_t> within;
    /// Of the branch, the iteration or the element; at an end, how many there were.
    int64_t index = 0;
    /// The branch that was taken, such as "then"; why a stream ended; or the node that read a constant's NaN.
    std::string outcome;
    /// The loop's variables, the element's components, or the watched value.
    std::vector<Tensor> values;
    /// One for each of a loop's variables.
    std::vector<std::string> names;
    /// False for an element that a predicate refused.
    bool kept = true;
};

/// An input, an output, or any other value of a graph.
struct TensorInfo {
    std::string name;
    DType dtype = DType::Unknown;
    Shape shape;
    /// For each axis that is open, its name or an expression such as "past + seq", if there is one. Otherwise "".
    std::vector<std::string> dimNames = {};
};

/// The stages of one model under one set of options. Copies and threads may share it.
class SWITCHYARD_API Conversion {
public:
    Conversion(const Conversion &) = default;
    Conversion &operator=(const Conversion &) = default;

    /// Those of `after`, so not the inputs that were pinned or pruned.
    std::vector<TensorInfo> inputs() const;
    std::vector<TensorInfo> outputs() const;
    /// Those of any stage. Fitting may add some, for state and for `assumptions_hold`.
    std::vector<TensorInfo> inputsOf(Stage stage, const std::stop_token &stop = {}) const;
    std::vector<TensorInfo> outputsOf(Stage stage, const std::stop_token &stop = {}) const;
    /// `Fitted` if the options name a target or an opset, assume something, or expose state. Otherwise `After`.
    Stage finalStage() const;
    std::vector<Diagnostic> warnings() const;
    /// What people trip on when they deploy the model, as `switchyard info` lists it.
    std::vector<Diagnostic> problems(const std::stop_token &stop = {}) const;
    /// A few lines for people: the file, and the nodes and control flow of `before` and of the final stage.
    std::string summary(const std::stop_token &stop = {}) const;
    /// How many nodes of each op a stage has, at all depths.
    std::map<std::string, int64_t> opCounts(Stage stage = Stage::After, const std::stop_token &stop = {}) const;
    /// What `switchyard info --json` prints, with the "rewrites" of `convert --report` as far as `fitted`.
    std::string reportJson(const std::stop_token &stop = {}) const;

    /// Writes the whole file or leaves the old one, and never replaces a file that was read. Returns the writer's
    /// warnings.
    std::vector<Diagnostic> save(const std::filesystem::path &path, const SaveOptions &options = {},
                                 const std::stop_token &stop = {}) const;

    /// What save() would write. The options must name a format, and the model must fit in one file.
    SavedBytes saveToBytes(const SaveOptions &options, const std::stop_token &stop = {}) const;

    /// Writes a workspace file with the options and these feeds into the folder, and returns its path. The window and
    /// every command open that. A model from bytes is written beside it, and one that was built is refused.
    std::filesystem::path saveWorkspace(const std::filesystem::path &folder, const NamedTensors &feeds = {},
                                        const std::stop_token &stop = {}) const;

    /// Cuts the model at a loop, and writes start.onnx, step.onnx, finish.onnx and drive.py into the folder. It writes
    /// nothing if the parts, driven in turn, differ from the model. Returns warnings.
    std::vector<Diagnostic> split(const std::filesystem::path &folder, const SplitOptions &options = {},
                                  const std::stop_token &stop = {}) const;

    /// The text of an SVG file.
    std::string svg(const SvgOptions &options = {}, const std::stop_token &stop = {}) const;

    /// What `switchyard print` prints: the model as text that reads like Python.
    std::string code(const CodeOptions &options = {}, const std::stop_token &stop = {}) const;

    /// Reads a file or a folder that --feed takes, for the inputs of the final stage and of the model's file.
    NamedTensors readFeeds(const std::filesystem::path &path, const std::stop_token &stop = {}) const;

    /// A feed may differ from its input in width, such as double for float, but not in kind.
    NamedTensors run(const NamedTensors &feeds = {}, const RunOptions &options = {},
                     const std::stop_token &stop = {}) const;

    /// Runs, and reports as it goes. Gives the outputs, or nothing if it stopped at a NaN or an infinity.
    std::optional<NamedTensors> trace(const NamedTensors &feeds, const std::function<void(const TraceEvent &)> &report,
                                      const TraceOptions &options = {}, const std::stop_token &stop = {}) const;

private:
    friend Bridge;
    struct Impl;

    Conversion() = default;

    std::shared_ptr<const Impl> m_impl;
};

/// Control flow that cannot be structured stays as it is, with a warning.
SWITCHYARD_API Conversion convert(const Model &model, const ConvertOptions &options = {},
                                  const std::stop_token &stop = {});

} // namespace switchyard::api
