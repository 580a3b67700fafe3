#pragma once

#include "core/analysis/size_analysis.h"
#include "core/ops/idioms.h"

#include <utility>

namespace switchyard {

/// Appends nodes to a graph of any dialect, and knows the type, the sizes and perhaps the value of each at once.
/// Whatever cannot be built throws Error, whose cause follows "because".
class Emitter final : public NodeSink {
public:
    /// Analyses the graph.
    explicit Emitter(Graph &graph);

    /// New nodes go to the end of `region`, and take their name, origins and trips from `source`.
    void moveTo(Region &region, const Node &source) { m_region = &region, m_source = &source; }
    Region &region() const { return *m_region; }
    /// The nodes that were made since it was last asked.
    std::vector<NodeId> takeAdded() { return std::exchange(m_added, {}); }

    Graph &graph() override { return m_graph; }
    Value add(Node &node) override;
    Value constant(Tensor value) override;
    /// Appends a node that is no new one, and analyses it again. Returns what it demands of sizes.
    std::vector<Demands::OfSizes> adopt(Node &node);
    /// Finds the sizes of a conditional again, after its branches have changed.
    void joinBranches(Node &conditional);

    std::vector<NodeFacts> &facts() { return m_facts; }
    /// Null unless all of the elements are known.
    const Tensor *knownValue(Value value) const;
    std::optional<int64_t> knownNumber(Value value) const;
    /// Both are unknown if nothing names them.
    static Size sizeAlong(Value x, int64_t axis);
    static Size sizeIn(Value scalar);
    /// Records a dimension that the analysis cannot find.
    static void declareSize(Value x, int64_t axis, const Size &size);

    Value number(int64_t value);
    Value truth(bool value) { return constant(Tensor::scalar(value)); }
    Value zero(DType dtype) { return constant(Tensor::zeros(dtype, {})); }
    Value apply(Meaning meaning, const Values &inputs);
    /// Of boolean scalars. Null stands for true.
    Value both(Value a, Value b);
    Value negated(Value a) { return apply(Meaning::Not, {a}); }
    /// Of operands that broadcast, on a scalar condition.
    Value select(Value condition, Value whenTrue, Value whenFalse);
    Value larger(Value a, Value b);

    Value asScalar(Value x);
    /// A tensor of one integer, as a scalar of the dialect's index type.
    Value asIndex(Value x);
    Value shapeOf(Value x) { return apply(Meaning::ShapeOf, {x}); }
    Value dimOf(Value x, int64_t axis);
    Value zerosLike(Value x) { return idioms.fill(*this, shapeOf(x), zero(x.type().dtype)); }

    Value stack(const Values &parts, int64_t axis = 0);
    Value concat(const Values &parts, int64_t axis) { return idioms.concat(*this, parts, plainAxis(parts[0], axis)); }
    Value gather(Value x, Value indices, int64_t axis = 0);
    Value slice(Value x, int64_t axis, Value begin, Value end);
    Value moveAxis(Value x, int64_t from, int64_t to);
    /// With zeros at the end of an axis, as many as it takes to reach `length`.
    Value lengthened(Value x, int64_t axis, Value length);
    /// Cut or lengthened to that.
    Value resized(Value x, int64_t axis, Value length);

    /// The axes on which two values of one rank are not known to agree.
    static Dims differingAxes(Value a, Value b);
    static bool haveOneShape(Value a, Value b);
    /// One of two values, whatever their shapes.
    Value choose(Value condition, Value whenTrue, Value whenFalse);

    const Idioms &idioms;

private:
    static int64_t plainAxis(Value x, int64_t axis);
    Value chooseAlong(int64_t axis, Value condition, Value whenTrue, Value whenFalse);

    Graph &m_graph;
    std::vector<NodeFacts> m_facts;
    Demands m_demands;
    SizeAnalysis m_sizes;
    Region *m_region = nullptr;
    const Node *m_source = nullptr;
    std::vector<NodeId> m_added;
};

} // namespace switchyard
