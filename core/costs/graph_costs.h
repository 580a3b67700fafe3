#pragma once

#include "core/costs/count.h"
#include "core/costs/weights.h"
#include "core/exec/run.h"

namespace switchyard {

/// What a node, a box or an iteration costs. Only a run gives the last three.
struct Cost {
    ParameterCount parameters;
    Count arithmetic;
    double seconds = 0;
    /// Of all the tensors that it made, whether or not they lived at one time.
    double bytes = 0;
    int64_t steps = 0;

    /// Leaves the parameters as they are, since two parts may share a weight.
    void addWork(const Cost &other);
};

struct GraphCosts {
    std::vector<Weight> weights;
    /// By node id, without parameters.
    std::vector<Cost> nodes;
    bool isMeasured = false;

    Cost total() const;
};

/// What can be said without a run. Throws Cancelled.
GraphCosts estimateCosts(const Graph &graph);

/// One iteration of a loop, with those of the loops inside it.
struct IterationCost {
    /// The loop, or a frame's LoopCond.
    NodeId loop = 0;
    /// "outer[1] inner[3]".
    std::string name;
    /// How many loops are around this one.
    int depth = 0;
    Cost cost;
    /// Its part of RunCosts::log.
    size_t firstStep = 0;
    size_t endStep = 0;
};

struct RunCosts {
    struct Step {
        NodeId node = 0;
        float seconds = 0;
        /// NaN if it is not known.
        double arithmetic = 0;
        double bytes = 0;
    };

    GraphCosts whole;
    /// In the order in which they began. Of a long run, only the first are here.
    std::vector<IterationCost> iterations;
    int64_t iterationCount = 0;
    /// The steps of those iterations.
    std::vector<Step> log;

    /// The share of each node in one iteration, with the weights that it used.
    GraphCosts costsOf(const IterationCost &iteration) const;
};

/// Runs a graph once, with a clock around each step. Throws as runGraph() does.
RunCosts measureRun(const Graph &graph, const Feeds &feeds, const RunOptions &options = {});

} // namespace switchyard
