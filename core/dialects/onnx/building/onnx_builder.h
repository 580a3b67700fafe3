#pragma once

#include "core/analysis/value_analysis.h"
#include "core/ops/op.h"

#include <functional>
#include <map>
#include <unordered_map>
#include <utility>

namespace switchyard::lowering {

/// The remedy where a rule needs a rank or a size that is not known.
inline const Remedy giveShapes = Remedy("Give the shapes of the model's inputs with {}.", Setting::Shape);

class Builder;

/// A value of the ONNX graph under construction. It is null for an optional input that is left out.
class Term {
public:
    Term() = default;
    Term(Builder &builder, Value value) : m_builder(&builder), m_value(value) {}

    explicit operator bool() const { return bool(m_value); }
    Builder &builder() const { return *m_builder; }
    Value value() const { return m_value; }
    DType dtype() const { return m_value.type().dtype; }
    const Shape &shape() const { return m_value.type().shape; }
    /// Throws Error if it is not known.
    int rank() const;

    /// Null unless all of the elements are known.
    const Tensor *constant() const { return constantOf(*m_value.node); }
    /// The node that computes it, if that is such an op.
    const Node *madeBy(std::string_view opName) const;
    /// An input of the node that computes it.
    Term operand(int index) const { return {*m_builder, m_value.node->inputs[index]}; }
    /// Whether the two are one value, or equal small constants.
    bool isSameAs(Term other) const;

    /// Constants for use beside this term: a scalar of its dtype, an int64 scalar, an int64 vector.
    Term like(double number) const;
    Term integer(int64_t number) const;
    Term ints(const Dims &numbers) const;

private:
    Builder *m_builder = nullptr;
    Value m_value;
};

using Terms = std::vector<Term>;

/// One ONNX op and its arguments, on the way to becoming a node.
struct Application {
    std::string_view op;
    Terms inputs;
    Attributes attributes;
    int outputCount = 1;
};

/// What one trip of a Loop gives.
struct Trip {
    Terms next;
    /// Each is stacked over the trips.
    Terms rows;
    /// If null, only the count ends the loop.
    Term goesOn;
};

/// Appends ONNX nodes to a graph. Each is typed at once, small constant results are computed, and a node that exists
/// already is used again. Nodes that end up unused are left for prune().
class Builder {
public:
    /// Emits an op, or others that give the same.
    using Emitter = Terms (*)(const Application &);

    /// Without an `emitter`, each op is emitted as it is.
    Builder(Graph &graph, Diagnostics &warnings, Emitter emitter = nullptr);

    int opset() const { return m_graph.opset; }

    /// New nodes take their name and origins from `source`. Returns the one before.
    const Node *setSource(const Node *source) { return std::exchange(m_source, source); }
    /// Says something about the source, unless it was said of another node already.
    void warn(const std::string &cause, const Remedy &remedy = {});

    Term constant(Tensor value);
    Terms apply(const Application &application) { return m_emitter ? m_emitter(application) : emit(application); }
    /// Adds exactly this op, whatever the emitter.
    Terms emit(const Application &application);
    /// Appends a node that the caller has made and typed.
    Terms adopt(Node &node);

    Terms branch(Term condition, const std::function<Terms()> &whenTrue, const std::function<Terms()> &whenFalse);

    using Body = std::function<Trip(Term iteration, const Terms &carried)>;
    /// Gives the last carried values, then the stacked rows. Either of `count` and `goesOn` may be null. Without
    /// `types`, a carried value keeps its dtype and rank.
    Terms loop(Term count, Term goesOn, const Terms &first, const Body &body, std::vector<ValueType> types = {});

    /// Records a shape that holds of a term, although ONNX's type rules may not find it.
    void refine(Term term, const Shape &shape);
    /// Puts those shapes back, once inference has replaced them.
    void restoreRefinedShapes();

private:
    struct Scope {
        Region *region;
        std::unordered_multimap<size_t, Node *> nodesByHash;
    };

    Node &makeNode(std::string_view op);
    Node *findCommonSubexpression(const Application &application, size_t hash);
    void fill(Region &region, const std::function<Terms()> &makeResults);
    Terms outputsOf(Node &node);

    Graph &m_graph;
    Diagnostics &m_warnings;
    Emitter m_emitter;
    const Node *m_source = nullptr;
    std::vector<Scope> m_scopes;
    std::vector<NodeFacts> m_facts;
    /// By node and output name, since pruning renumbers the outputs of an If or a Loop.
    std::map<std::pair<NodeId, std::string>, Shape> m_refined;
};

} // namespace switchyard::lowering
