#pragma once

#include "core/graph/feeds.h"
#include "core/ops/op.h"
#include "core/ops/sizes/size_call.h"

#include <unordered_map>

namespace switchyard {

/// What a made-up input must be like if the graph is to run on it.
struct InputPlan {
    Dims dims;
    /// Empty, or its elements, where they are sizes.
    Dims elements;
    /// Empty, or as in Demands::OfIndices.
    Dims indexLimits;
    bool isOrdered = false;
    std::optional<NumberRange> usualValues;
};

/// By the input's name.
using InputPlans = std::map<std::string, InputPlan>;

/// Chooses sizes that meet what a graph demands, such as a mask as long as the cache and the new tokens together.
class InputPlanner {
public:
    /// `ranks` are for inputs that have none.
    InputPlanner(const Graph &graph, const Feeds &given, const std::map<std::string, int> &ranks);

    struct Wishes {
        /// For each input that is to be made, dimensions to start from.
        std::map<std::string, Dims> dims;
        /// Sizes that differ show more mistakes than sizes that are equal by chance.
        bool variesNamedSizes = false;
        /// One of sumCandidates(), to be made the sum of the others; -1 for none.
        int sum = -1;
        /// Meeting what one branch demands may keep another from ever being taken.
        bool heedsBranches = true;
    };

    /// Changes as little as it can. Demands that contradict each other are met as far as it finds a way.
    InputPlans plan(const Wishes &wishes) const;

    /// The dimensions that are no batch, named ones first, if there are three or more. One is often the sum of the
    /// others, and a model that only indexes with them demands nothing that says so.
    const std::vector<std::string> &sumCandidates() const { return m_sumCandidates; }

private:
    /// The inputs whose elements `value` may hold unchanged.
    std::vector<const GraphInput *> inputsBehind(Value value) const;

    Graph m_graph;
    std::unordered_map<const Node *, const GraphInput *> m_inputOfNode;
    Feeds m_given;
    Demands m_demands;
    std::vector<std::string> m_sumCandidates;
};

} // namespace switchyard
