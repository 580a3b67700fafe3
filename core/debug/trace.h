#pragma once

#include "core/debug/special_arrivals.h"
#include "core/exec/control_map.h"

namespace switchyard {

/// Something worth telling about a run. Both forms of control flow give the same events under the same names.
struct TraceEvent {
    enum class Kind { Branch, Iteration, LoopEnd, Element, StreamEnd, NaN, Watch, Infinity };

    Kind kind = Kind::Branch;
    /// For a Watch, its text.
    std::string node;
    Iterations within;
    /// Of the branch, the iteration or the element; at an end, how many there were.
    int64_t index = 0;
    /// The branch's label, why a stream ended, or the node that read a constant's NaN or infinity.
    std::string outcome;
    /// The loop's variables, the element's components, or the watched value.
    Tensors values;
    /// The stable name of each of a loop's variables.
    std::vector<std::string> names;
    bool kept = true;
    SpecialArrival::Way way = SpecialArrival::Way::Computed;
    /// The loop's variables as people see them: by their shown names, and an array as its rows.
    std::vector<std::pair<std::string, Tensor>> shown;
};

/// A value that a run replaces as it is made.
struct TraceChange {
    std::string name;
    /// Only in this iteration of each enclosing loop, outermost first. Loops past its end match in every iteration.
    Iterations within;
    /// Gives the new value in a dtype.
    std::function<Tensor(DType)> read;
};

struct TraceOptions {
    RunOptions run;
    /// With it, a node is called as in the file, though inlining renamed it.
    Ancestry ancestry;
    /// Each is an Expression.
    std::vector<std::string> watches;
    bool stopsOnNan = false;
    /// Only then are infinities looked for.
    bool stopsOnInfinity = false;
    std::vector<TraceChange> changes;
};

/// Runs a graph, and reports as it goes. Gives its results, or nothing if it stopped at a NaN or an infinity.
/// Throws as runGraph() does, and Error if a change does not fit or is never made.
std::optional<Tensors> traceRun(const Graph &graph, const Feeds &feeds, const TraceOptions &options,
                                const std::function<void(const TraceEvent &)> &report);

/// One line, with no line break. A tensor of more than `maxData` elements has no "data", and a list of more than that
/// many no "items".
std::string traceJson(const TraceEvent &event, int64_t maxData = INT64_MAX);
/// One row of a table for people, under traceHeading().
std::string traceRow(const TraceEvent &event);
std::string traceHeading();

/// As tensorJsonText(), but a list also has its "items", and a drawn dataset its "elements" and why it "ended".
std::string valueJsonText(const Tensor &value, int64_t maxData = INT64_MAX);

} // namespace switchyard
