#pragma once

#include "core/exec/run.h"

namespace switchyard {

enum class Filler { Zeros, Range, Random };

/// A value of a type, with 3 for each open dimension, and a scalar if the rank is open. Random floats lie in [0, 1),
/// and random integers in [0, 3). Throws Error for a dtype that cannot be fed.
Tensor fillInput(const ValueType &type, Filler filler, uint64_t seed = 0);

/// Makes up values for a graph's inputs: a different set for each trial, and the same sets for the same seed.
///
/// Trial 0 is tame. Later ones vary the open dimensions, the signs and the sizes of numbers, and favour numbers near
/// those that the graph compares with, so that predicates come out both ways.
class InputMaker {
public:
    /// The graph must outlive it. What is `given` or pinned is never replaced.
    InputMaker(const Graph &graph, Feeds given, uint64_t seed = 0);

    /// False if every trial is the same.
    bool hasChoices() const { return !m_open.empty(); }
    /// Throws Error if an input cannot be made.
    Feeds make(int trial) const;
    /// Says that the graph ran on a trial's feeds, so that most later ones keep its dimensions.
    void noteSuccess(int trial);

    /// Made-up numbers can make a loop endless or a tensor huge, so a trial's run needs these bounds. The work is as
    /// Machine::workOfStep() counts it.
    static constexpr int64_t mostWork = 20'000'000;
    static constexpr size_t largestTensor = size_t{128} << 20;

private:
    size_t sizesOf(int trial) const;

    Feeds m_given;
    uint64_t m_seed;
    std::vector<const GraphInput *> m_open;
    std::vector<double> m_thresholds;
    std::optional<size_t> m_workingSizes;
};

/// `given`, with values made up for the other inputs such that the graph runs to its end. If none are found, the
/// first that were tried. Throws Error or Cancelled.
Feeds makeWorkingFeeds(const Graph &graph, const Feeds &given = {}, uint64_t seed = 0,
                       const std::stop_token &stop = {});

} // namespace switchyard
