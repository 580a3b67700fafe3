#pragma once

#include "core/dialects/tensorflow/lowering/tensorflow_terms.h"
#include "core/dialects/tensorflow/lowering/uses.h"
#include "core/passes/pass.h"

namespace switchyard::lowering {

class ListPlan;

/// What a rule may know of the graph around its node.
struct Surroundings {
    Builder &builder;
    const Uses &uses;
    const ListPlan &lists;
    /// What each value of the TensorFlow graph has become.
    std::unordered_map<uint64_t, Term> terms;
    /// One random op may leave its seed to the runtime.
    bool isRuntimeSeedClaimed = false;

    Term lowered(Value value) const { return terms.at(keyOf(value)); }
};

/// One use of a lowering rule. A rule that cannot serve throws Error, with a cause that can follow "because".
class Call {
public:
    /// With `part`, the rule sees only that of each complex input.
    Call(const Node &node, Surroundings &surroundings, Term (*part)(Term) = nullptr)
        : m_node(node), m_surroundings(surroundings), m_part(part)
    {
    }

    const Node &node() const { return m_node; }
    const std::string &opName() const { return m_node.op.name(); }
    Surroundings &surroundings() const { return m_surroundings; }
    Builder &builder() const { return m_surroundings.builder; }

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
    bool hasChannelsFirst() const { return m_node.attributeOr<std::string>("data_format", "").starts_with("NC"); }
    /// An input with its channels first, and such an image back in the node's own format.
    Term image(int index, int rank) const
    {
        return hasChannelsFirst() ? atRank(index, rank) : channelsFirst(atRank(index, rank));
    }
    Term inOwnFormat(Term image) const { return hasChannelsFirst() ? image : channelsLast(image); }

private:
    const Node &m_node;
    Surroundings &m_surroundings;
    Term (*m_part)(Term);
};

/// The parameter of every rule.
using C = const Call &;

/// How each TensorFlow op without regions is restated in ONNX's ops.
class Rules {
public:
    using Names = std::initializer_list<std::string_view>;

    static const Rules &instance();

    void add(Names names, Term (*rule)(C));
    /// This kind may leave outputs null or out, and then serves only where those are not used.
    void add(Names names, Terms (*rule)(C));

    bool has(std::string_view opName) const { return m_rules.contains(opName); }
    Terms apply(C c) const { return m_rules.find(c.opName())->second(c); }

private:
    std::map<std::string, std::function<Terms(C)>, std::less<>> m_rules;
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
void addAlgebraRules(Rules &rules);
void addRaggedRules(Rules &rules);
void addTextRules(Rules &rules);

/// The buffer that a list, new from `maker`, becomes once its first elements are `rows`. `count` is their number, or
/// any negative one for none.
Term bufferStartingWith(C maker, Term rows, Term count);

/// Replaces the TensorFlow nodes of a graph with ONNX's: control flow by itself, and all else by its rule. `original`
/// is the graph before it was prepared, for remedies. It recurses on the nesting, so the caller must have bounded that.
void lowerRegions(Graph &graph, const Graph &original, PassContext &context);

/// ONNX Runtime has no complex dtypes, so a complex tensor becomes a real one with a last axis of 2. This is the type
/// that a value of this type has once it is lowered.
ValueType withoutComplex(const ValueType &type);
bool touchesComplex(const Node &node);
/// For the nodes that do. An op that has an expansion is lowered if it only moves elements.
bool hasComplexRule(OpId op);
Terms lowerComplex(C c);

} // namespace switchyard::lowering
