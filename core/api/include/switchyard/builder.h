#pragma once

#include "model.h"
#include "tensor.h"
#include <switchyard/nest.h>

#include <functional>
#include <variant>

namespace switchyard::api {

/// One output of a node in a graph that is being built.
class SWITCHYARD_API Value {
public:
    /// No value. The other calls throw Error for it.
    Value() = default;
    explicit operator bool() const { return m_impl != nullptr; }

    std::string name() const;
    DType dtype() const;
    Shape shape() const;

private:
    friend Bridge;
    struct Impl;

    std::shared_ptr<const Impl> m_impl;
};

using Values = std::vector<Value>;
using ValueNest = Nest<Value>;

using Attribute = std::variant<bool, int64_t, double, std::string, DType, Shape, Tensor, std::vector<int64_t>,
                               std::vector<float>, std::vector<std::string>, std::vector<DType>, std::vector<Shape>>;
using Attributes = std::map<std::string, Attribute>;

/// How conds and loops appear in a finished graph.
enum class ControlForm {
    Regions,     ///< If and While.
    SwitchMerge, ///< Switch, Merge and frames, as TensorFlow 1 builds them.
};

using Branch = std::function<ValueNest()>;
using Test = std::function<Value(const ValueNest &)>;
using Body = std::function<ValueNest(const ValueNest &)>;

struct LoopOptions {
    std::string name = "while";
    /// An int32 scalar. If set, the loop also ends after this many iterations.
    Value maximumIterations = {};
};

/// A tf.data pipeline. Among a graph's outputs, its handle is drawn to its end; see Tensor::items().
class SWITCHYARD_API Dataset {
public:
    Dataset(const Dataset &) = default;
    Dataset &operator=(const Dataset &) = default;

    Value handle() const;

private:
    friend Bridge;
    struct Impl;

    Dataset() = default;

    std::shared_ptr<const Impl> m_impl;
};

/// Builds a TensorFlow graph. Nodes go into the branch or the body whose function is running.
///
/// A call that throws leaves the builder usable. It belongs to one thread at a time.
class SWITCHYARD_API GraphBuilder {
public:
    explicit GraphBuilder(ControlForm form = ControlForm::Regions);
    GraphBuilder(const GraphBuilder &) = delete;
    GraphBuilder &operator=(const GraphBuilder &) = delete;
    ~GraphBuilder();

    Value input(const std::string &name, DType dtype, const Shape &shape = {});
    Value constant(const Tensor &value, const std::string &name = "Const");

    /// Adds one of TensorFlow's ops, and gives all its outputs. Type and count attributes are inferred. A node with
    /// effects always runs, after the effects added before it.
    Values node(const std::string &op, const Values &inputs, const Attributes &attributes = {},
                const std::string &name = {});
    /// The same, for its first output.
    Value op(const std::string &op, const Values &inputs, const Attributes &attributes = {},
             const std::string &name = {});

    /// Both branches must give the same structure and dtypes, and the prototype's structure if there is one.
    ValueNest cond(const Value &predicate, const Branch &ifTrue, const Branch &ifFalse,
                   const std::optional<Prototype> &prototype = {}, const std::string &name = "cond");

    /// The body must give the structure and dtypes of `variables`. Shapes may change, so the variables have none.
    ValueNest whileLoop(const Test &condition, const Body &body, const ValueNest &variables,
                        const LoopOptions &options = {});

    /// The slices along the first axis of each leaf.
    Dataset slices(const ValueNest &tensors);
    /// The elements before the first for which the predicate, a scalar boolean, is false.
    Dataset takeWhile(const Dataset &source, const Test &predicate, const std::string &name = "TakeWhileDataset");

    /// The value, if it can be computed without running the graph.
    std::optional<Tensor> constantValue(const Value &value) const;

    /// The graph, with an output for each leaf, named by its path. A lone leaf is called "out". No output may
    /// take the name of an input. The builder is empty again afterwards.
    Model finish(const ValueNest &outputs);

private:
    struct Impl;

    std::unique_ptr<Impl> m_impl;
};

} // namespace switchyard::api
