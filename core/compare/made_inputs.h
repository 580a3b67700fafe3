#pragma once

#include "core/compare/input_plan.h"
#include "core/compare/trial.h"

namespace switchyard {

enum class Filler { Zeros, Range, Random };

/// A value of a type, with 3 for each open dimension, and a scalar if the rank is open. Random floats lie in [0, 1),
/// and random integers in [0, 3). Throws Error for a dtype that cannot be fed.
Tensor fillInput(const ValueType &type, Filler filler, uint64_t seed = 0);

/// Makes up values for a graph's inputs: a different set for each trial, and the same sets for the same seed.
///
/// Trial 0 is tame. Later ones vary the open dimensions, the signs and the sizes of numbers, and favour numbers near
/// those that the graph compares with, so that predicates come out both ways. Sizes and indices are kept to
/// what the graph demands of them.
class InputMaker {
public:
    /// The graph must outlive it. What is `given` or pinned is never replaced.
    InputMaker(const Graph &graph, Feeds given, uint64_t seed = 0);

    /// Makes an input of unknown rank with this one, such as the rank that another graph declares for it.
    void assumeRank(const std::string &input, int rank) { m_ranks[input] = rank; }

    /// False if every trial is the same.
    bool hasChoices() const { return !m_open.empty(); }
    /// Throws Error if an input cannot be made.
    Feeds make(int trial) const;
    /// Says that the graph ran on a trial's feeds, so that most later ones keep its dimensions and take about as long.
    void noteSuccess(int trial, int64_t work);
    /// What to run the next trial under.
    const TrialLimits &limits() const { return m_limits; }

    /// The work that a loop may take before any trial has succeeded.
    static constexpr int64_t maxWork = 20'000'000;

private:
    /// A row of the table of sizes, and the candidate that is made a sum, or -1.
    using Choice = std::pair<size_t, int>;

    Choice choiceOf(int trial) const;
    const InputPlanner &plannerFor(int rank) const;
    const InputPlans &plansFor(Choice choice) const;

    const Graph &m_graph;
    Feeds m_given;
    uint64_t m_seed;
    std::vector<const GraphInput *> m_open;
    std::map<std::string, int> m_ranks;
    std::vector<double> m_thresholds;
    std::optional<Choice> m_working;
    /// Each is made when it is first needed. The planners go by the rank of inputs that have none.
    mutable std::map<int, InputPlanner> m_planners;
    mutable std::map<Choice, InputPlans> m_plans;
    /// Its activations are so many that a batch of one is enough.
    bool m_isLarge = false;
    TrialLimits m_limits;
};

struct MadeFeeds {
    Feeds feeds;
    /// False if the graph failed on all that were tried. These are then the first of them.
    bool suitsGraph = true;
};

/// `given`, with values made up for the other inputs such that the graph runs to its end, or to an op that has no
/// kernel. Throws Error or Cancelled.
MadeFeeds makeWorkingFeeds(const Graph &graph, const Feeds &given = {}, uint64_t seed = 0);

/// A sentence that says how to feed the inputs that a graph needs, in place of made-up ones.
Remedy adviceToFeed(const Graph &graph);

} // namespace switchyard
