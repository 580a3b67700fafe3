#pragma once

#include "core/graph/graph.h"
#include "core/graph/nest.h"

#include <functional>

namespace switchyard {

/// How conds and loops appear in a finished graph.
enum class ControlForm {
    Regions,     ///< If and While.
    SwitchMerge, ///< Switch, Merge and frames, as TensorFlow 1 builds them.
};

using ValueNest = Nest<Value>;

struct LoopOptions {
    std::string name = "while";
    /// An int32 scalar. If set, the loop also ends after this many iterations.
    Value maximumIterations;
};

/// A tf.data pipeline, with the structure and types of its elements.
struct DatasetValue {
    Value handle;
    Nest<ValueType> element;
};

/// Builds a TensorFlow graph. Nodes go into the branch or the body whose function is running.
///
/// Every call throws Error on misuse, and leaves the builder usable.
class GraphBuilder {
public:
    using Branch = std::function<ValueNest()>;
    using Test = std::function<Value(const ValueNest &)>;
    using Body = std::function<ValueNest(const ValueNest &)>;

    explicit GraphBuilder(ControlForm form = ControlForm::Regions);
    ~GraphBuilder();

    Value input(const std::string &name, DType dtype, const Shape &shape = Shape::scalar());
    Value constant(Tensor value, const std::string &name = "Const");
    template <class T>
    Value scalar(T value)
    {
        return constant(Tensor::scalar(std::move(value)));
    }

    /// One of TensorFlow's ops. Type and count attributes are inferred. A node with effects always runs, after the
    /// effects added before it.
    Node &node(std::string_view op, const Values &inputs, Attributes attributes = {}, const std::string &name = {});
    /// The same, for its first output.
    Value op(std::string_view op, const Values &inputs, Attributes attributes = {}, const std::string &name = {});

    /// Both branches must give the same structure and dtypes, and the prototype's structure if there is one.
    ValueNest cond(Value predicate, const Branch &ifTrue, const Branch &ifFalse,
                   const std::optional<Prototype> &prototype = {}, const std::string &name = "cond");

    /// The body must give the structure and dtypes of `variables`. Shapes may change.
    ValueNest whileLoop(const Test &condition, const Body &body, const ValueNest &variables,
                        const LoopOptions &options = {});

    /// The slices along the first axis of each leaf.
    DatasetValue slices(const ValueNest &tensors);
    /// The elements before the first for which the predicate, a scalar boolean, is false.
    DatasetValue takeWhile(const DatasetValue &source, const Test &predicate,
                           const std::string &name = "TakeWhileDataset");

    /// Null unless the value can be computed without running the graph.
    const Tensor *constantValue(Value value) const;

    /// The graph, with an output for each leaf, named by its path. A lone leaf is called "out".
    /// The builder is empty again afterwards.
    Graph finish(const ValueNest &outputs);

private:
    class State;
    std::unique_ptr<State> m_state;
};

/// Restates each If and While with Switch, Merge and frame nodes, as TensorFlow 1 would have built it: the inverse
/// of structuring. Needs predicates that are scalar booleans. Each new node is its own origin.
void toSwitchMergeForm(Graph &graph);

} // namespace switchyard
