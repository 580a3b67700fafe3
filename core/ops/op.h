#pragma once

#include "core/graph/node.h"

#include <functional>

namespace switchyard {

class InferCall;
class KernelCall;
class Routine;

/// An op's family, which gives its colour.
enum class Category { Math, Logic, Shape, Index, Network, Activation, Random, State, Text, Data, Control, Other };

/// What an op means to passes, schedulers and drawing, whatever its domain.
enum class Role {
    Plain,
    Input,     ///< Fed from outside. Input 0, if it has one, is its default.
    Constant,  ///< Holds the attribute "value".
    Parameter, ///< Of a region.
    Identity,  ///< Output i is input i.
    NoOp,      ///< Only joins control edges.
    Variable,  ///< Names a variable: by a ref if its output is one, else by a resource handle.
    // Dataflow control flow.
    Switch,
    SwitchN,
    Merge,
    Enter,
    Exit,
    NextIteration,
    LoopCond,
    ControlTrigger,
    // Structured control flow, laid out as Region says.
    If,
    Case,
    Call,
    While,
    Loop,
    Scan,
};

/// The inputs from `first` up to, but not including, `end`. An `end` of 0 or less counts from past the last input.
struct InputRange {
    int first = 0;
    int end = 0;
};

/// All that we know of an op besides its signature.
struct Op {
    /// For ONNX, the version is the first opset that this definition holds for.
    OpId id;
    Category category = Category::Other;
    Role role = Role::Plain;
    /// Its result depends on more than its inputs, or running it matters. A TensorFlow signature can also say so.
    bool stateful = false;
    /// Set if every output element is a copy of an element of these inputs, chosen by the other inputs alone.
    /// Inference then follows partly known values, such as a shape with an open batch size, through the kernel.
    std::optional<InputRange> copiesFrom;

    /// Refines the output types. For an op with regions it runs after theirs are known.
    std::function<void(InferCall &)> infer;
    std::function<void(KernelCall &)> evaluate;
    /// In place of `evaluate`, for an op that runs regions.
    std::unique_ptr<Routine> (*start)(KernelCall &) = nullptr;
    /// Sets the types of its regions' parameters, other than values that a loop carries.
    void (*inferParameters)(InferCall &) = nullptr;
};

/// The definition of an op; one with nothing set if there is none.
const Op &lookUpOp(OpId id);

inline const Op &opOf(const Node &node)
{
    const Op *cached = node.op.definitionCache().load(std::memory_order_acquire);
    return cached ? *cached : lookUpOp(node.op);
}

inline Role roleOf(const Node &node)
{
    return opOf(node).role;
}

/// Switch, Merge and the frame ops: what structuring removes.
inline bool isDataflowControl(Role role)
{
    return role >= Role::Switch && role <= Role::LoopCond;
}

inline bool isLoop(Role role)
{
    return role == Role::While || role == Role::Loop || role == Role::Scan;
}

/// Whether it is an If or a Case.
inline bool isConditional(Role role)
{
    return role == Role::If || role == Role::Case;
}

/// Whether we have a signature or a definition for the node's op.
bool isKnown(const Node &node);

/// Whether the node itself, its regions apart, has state or effects. An unknown op counts as having them.
bool isStateful(const Node &node);

/// A Constant's tensor; null for any other node, and for a constant that we could not decode.
const Tensor *constantOf(const Node &node);

/// The attribute in which a reader leaves a Variable node's value from the checkpoint.
inline constexpr std::string_view savedValueAttribute = "_switchyard_saved_value";

} // namespace switchyard
