#pragma once

#include "core/ops/infer_call.h"
#include "core/ops/sizes/value_sizes.h"

namespace switchyard {

/// How far the sizes that an analysis finds may be trusted.
enum class Certainty {
    /// They hold in every run that succeeds, and in which no size overflows its integer type.
    ForRewriting,
    /// They may also be off once a Reshape has been given a computed size of 0, or a window is larger than its input.
    ForShowing,
};

/// What a graph needs of its inputs if it is to run. These only guide made-up inputs, so one may be too strict.
struct Demands {
    struct OfSizes {
        const Node *node;
        Size lesser;
        Size greater;
        bool mustBeEqual = false;
    };

    struct OfIndices {
        Value indices;
        /// The indices lie from 0 up to the limit. With several, each is for one place along their last axis.
        Sizes limits;
        /// Its rows are distinct and in order, as a sparse tensor's are.
        bool isOrdered = false;
    };

    std::vector<OfSizes> sizes;
    std::vector<OfIndices> indices;
};

/// One use of a rule for symbolic sizes. The node's types are inferred already, and what they know prevails.
class SizeCall {
public:
    const Node &node;
    Certainty certainty;
    /// For each input, what the type rule was given of its value; null if nothing.
    SmallVector<const KnownValue *, 4> known;
    /// Empty for an input that is left out.
    std::vector<ValueSizes> inputs;
    /// They come with as many dimensions and elements as their types have, unknown where those do not say.
    std::vector<ValueSizes> outputs;
    /// Null if nobody asks.
    Demands *demands = nullptr;

    bool hasInput(int index) const { return index < std::ssize(inputs) && node.inputs[index]; }
    bool hasRank(int index) const { return hasInput(index) && node.inputs[index].type().shape.hasRank(); }
    /// These two are empty for an input that is left out.
    const Sizes &dims(int index) const { return inputAt(index).dims; }
    const Sizes &elements(int index) const { return inputAt(index).elements; }

    /// These two do nothing unless there are as many as output 0 has.
    void setDims(Sizes given) { replace(outputs.at(0).dims, std::move(given)); }
    void setElements(Sizes given) { replace(outputs.at(0).elements, std::move(given)); }

    void demandEqual(const Size &a, const Size &b) { demand({&node, a, b, true}); }
    void demandAtMost(const Size &a, const Size &b) { demand({&node, a, b}); }
    void demandIndices(int index, Sizes limits, bool isOrdered = false)
    {
        if (demands && hasInput(index))
            demands->indices.push_back({node.inputs[index], std::move(limits), isOrdered});
    }

private:
    const ValueSizes &inputAt(int index) const
    {
        static const ValueSizes none;
        return index < std::ssize(inputs) ? inputs[index] : none;
    }

    static void replace(Sizes &sizes, Sizes given)
    {
        for (size_t i = 0; i < sizes.size() && given.size() == sizes.size(); ++i) {
            if (!sizes[i].number())
                sizes[i] = std::move(given[i]);
        }
    }

    void demand(Demands::OfSizes wanted)
    {
        if (demands && wanted.lesser.isKnown() && wanted.greater.isKnown() && wanted.lesser != wanted.greater)
            demands->sizes.push_back(std::move(wanted));
    }
};

} // namespace switchyard
