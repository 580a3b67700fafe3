#pragma once

#include "core/dialects/tensorflow/lowering/tensorflow_terms.h"
#include "core/dialects/tensorflow/lowering/uses.h"

namespace switchyard::lowering {

class ListPlan;

/// What a rule may know of the graph around its node.
class Surroundings {
public:
    /// What a value of the TensorFlow graph has become.
    virtual Term lowered(Value value) const = 0;
    virtual const ListPlan &lists() const = 0;
    virtual const Uses &uses() const = 0;
    virtual Builder &builder() = 0;
    /// True only the first time: one random op may leave its seed to the runtime.
    virtual bool claimRuntimeSeed() = 0;

protected:
    ~Surroundings() = default;
};

/// One use of a lowering rule. A rule that cannot serve throws Error, with a cause that can follow "because".
class Call {
public:
    Call(const Node &node, Surroundings &surroundings) : m_node(node), m_surroundings(surroundings) {}

    const Node &node() const { return m_node; }
    const std::string &opName() const { return m_node.op.name(); }
    Surroundings &surroundings() const { return m_surroundings; }
    Builder &builder() const { return m_surroundings.builder(); }

    template <class T>
    const T &attribute(std::string_view name) const
    {
        return m_node.attribute<T>(name);
    }

    int inputCount() const { return static_cast<int>(m_node.inputs.size()); }
    /// An input; null if the node has fewer.
    Term operator[](int index) const;
    /// Those from `first` up to `end`.
    Terms inputs(int first, int end) const;
    /// An input that can only have this rank.
    Term atRank(int index, int rank) const;
    /// An input that ONNX needs as an attribute. These throw Error unless it is constant.
    const Tensor &constant(int index) const;
    Dims ints(int index) const { return constant(index).toInts(); }
    int64_t integer(int index) const { return constant(index).toInt(); }

    int outputCount() const { return m_node.outputCount(); }
    DType outputDType(int index = 0) const { return m_node.outputs[index].dtype; }
    /// Whether "data_format" puts the channels before the other axes of an image.
    bool hasChannelsFirst() const;

private:
    const Node &m_node;
    Surroundings &m_surroundings;
};

/// How each TensorFlow op without regions is restated in ONNX's ops.
class Rules {
public:
    using Names = std::initializer_list<std::string_view>;

    static const Rules &instance();

    void add(Names names, Term (*rule)(const Call &));
    /// This kind may leave outputs null or out, and then serves only where those are not used.
    void add(Names names, Terms (*rule)(const Call &));

    bool has(std::string_view opName) const { return m_rules.contains(opName); }
    Terms apply(const Call &call) const;

private:
    struct Rule {
        Term (*single)(const Call &) = nullptr;
        Terms (*several)(const Call &) = nullptr;
    };

    std::map<std::string, Rule, std::less<>> m_rules;
};

void addElementwiseRules(Rules &rules);
void addReductionRules(Rules &rules);
void addProductRules(Rules &rules);
void addShapeRules(Rules &rules);
void addLayoutRules(Rules &rules);
void addIndexRules(Rules &rules);
void addSearchRules(Rules &rules);
void addLayerRules(Rules &rules);
void addWindowRules(Rules &rules);
void addImageRules(Rules &rules);
void addRandomRules(Rules &rules);
void addListRules(Rules &rules);

} // namespace switchyard::lowering
