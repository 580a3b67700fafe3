#pragma once

#include "core/graph/node.h"

#include <functional>

namespace switchyard {

class Dialect;
class Expansion;
class InferCall;
class KernelCall;
class Routine;
class SizeCall;
struct LoopForm;

/// An op's family, which gives its colour and decides nothing else.
enum class Category { Math, Logic, Shape, Index, Network, Activation, Random, State, Text, Data, Control, Other };

/// An op's part in the structure of a graph, whatever its dialect.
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
    Loop, ///< Of any kind. Its LoopForm says where its values lie.
};

/// What a plain op computes, where code outside its dialect needs to know. An operator has NumPy's meaning, as long as
/// the node sets no attribute that changes it.
enum class Meaning {
    None,
    Not,
    And,
    Or,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    Negate,
    Add,
    Subtract,
    Multiply,
    Divide, ///< Integers are truncated.
    FloorDivide,
    Modulo,
    Power,
    Minimum,
    Maximum,
    Select, ///< Input 1 where input 0 is true, and else input 2.
    MatMul,
    AddBias,
    Cast,
    Concat,
    Gather,       ///< The rows of input 0 that input 1 names, if the node sets no other axis.
    Reduce,       ///< Input 0 along some axes, which the other inputs or the attributes give.
    ShapeOf,      ///< Reads only the shapes of its inputs, to give them, their ranks or their sizes.
    LengthOf,     ///< Of an array, which reading leaves as it is.
    ReadVariable, ///< All of it.
    Assert,
    BatchNorm,
    MakeDataset,
    GatherTree,
    /// A loop that the op drives itself, through `start`: each iteration calls one of its regions, and picks tokens.
    Generate,
};

/// What an op with state does besides computing its outputs.
enum class Effect {
    None,
    Chained, ///< It uses state whose order the data edges give, as a TensorArray's flow does.
    Reads,   ///< It looks at the variable that is its input 0, and leaves that as it is.
    Reports, ///< Running it matters, but no other op can tell: an Assert, a Print.
    Writes,  ///< Anything else, and so also whatever we do not know.
};

/// The inputs from `first` up to, but not including, `end`. An `end` of 0 or less counts from past the last input.
struct InputRange {
    int first = 0;
    int end = 0;

    bool holds(const Node &node, int input) const
    {
        const int count = static_cast<int>(node.inputs.size());
        return input >= first && input < std::min(end > 0 ? end : count + end, count);
    }
};

/// The numbers from `lowest` to `highest`, both included.
struct NumberRange {
    double lowest = 0;
    double highest = 0;
};

/// All that we know of an op besides its signature.
struct Op {
    /// The version is the first that this definition holds for.
    OpId id;
    Category category = Category::Other;
    Role role = Role::Plain;
    /// Its result depends on more than its inputs, or running it matters. A signature can also say so.
    bool stateful = false;
    /// Set if every output element is a copy of an element of these inputs, chosen by the other inputs alone.
    /// Inference then follows partly known values, such as a shape with an open batch size, through the kernel.
    std::optional<InputRange> copiesFrom;

    /// Refines the output types. For an op with regions it runs after theirs are known.
    std::function<void(InferCall &)> infer;
    std::function<void(KernelCall &)> evaluate;
    /// In place of `evaluate`, for an op that runs regions.
    std::unique_ptr<Routine> (*start)(KernelCall &) = nullptr;
    /// Builds the op from standard ONNX ops. expandedOp() derives `infer` and `evaluate` from it.
    void (*expand)(Expansion &) = nullptr;
    /// Sets the types of its regions' parameters, other than values that a loop carries.
    void (*inferParameters)(InferCall &) = nullptr;
    /// Every loop has one.
    LoopForm (*loopForm)(const Node &) = nullptr;

    Meaning meaning = Meaning::None;
    /// It counts only if the op has state.
    Effect effect = Effect::Writes;
    bool isRandom = false;
    /// The shapes of its outputs hang on the values of its inputs, as NonZero's do.
    bool isSizedByValues = false;
    /// Whether a node must not be folded on these inputs, because runtimes differ on it or choose kernels by it.
    bool (*isLeftToRuntime)(const Node &, const Tensors &) = nullptr;

    /// Finds the symbolic sizes that probing `infer` cannot, and says what the op demands of sizes and indices.
    void (*inferSizes)(SizeCall &) = nullptr;
    /// Values of an input with which it runs, and soon ends, for whoever makes some up. Nothing if any will do.
    std::optional<NumberRange> (*usualValues)(const Node &, int input) = nullptr;

    /// The multiplications and additions of one evaluation on these shapes, if that is not one for each element.
    double (*arithmetic)(const Node &, std::span<const Dims> inputs, std::span<const Dims> outputs) = nullptr;

    /// What people call it, if not by its name: "While" for StatelessWhile.
    std::string_view title;
    /// The names of its inputs, with spaces between, for an op that has no signature.
    std::string_view inputNames;
    /// For an op that picks from its input 0: what Python would put in the brackets, or "" if that cannot be said.
    std::string (*subscript)(const Node &, const std::function<std::string(Value)> &spell) = nullptr;

    /// The registry sets it. Null for the ops that every dialect shares, and for an op with no definition.
    const Dialect *dialect = nullptr;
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

inline Meaning meaningOf(const Node &node)
{
    return opOf(node).meaning;
}

inline std::string_view titleOf(const Node &node)
{
    return opOf(node).title.empty() ? node.op.name() : opOf(node).title;
}

/// Control flow of either form.
inline bool isControlFlow(Role role)
{
    return role >= Role::Switch;
}

/// Switch, Merge and the frame ops: what structuring removes.
inline bool isDataflowControl(Role role)
{
    return role >= Role::Switch && role <= Role::LoopCond;
}

inline bool isLoop(const Node &node)
{
    return roleOf(node) == Role::Loop;
}

/// Whether a run of it has iterations. Only a loop also has a LoopForm.
inline bool iterates(const Node &node)
{
    return isLoop(node) || meaningOf(node) == Meaning::Generate;
}

/// Whether it is an If or a Case.
inline bool isConditional(Role role)
{
    return role == Role::If || role == Role::Case;
}

inline bool isComparison(Meaning meaning)
{
    return meaning >= Meaning::Less && meaning <= Meaning::NotEqual;
}

/// Whether we have a signature or a definition for the node's op.
bool isKnown(const Node &node);

/// Whether the node itself, its regions apart, has state or effects. An unknown op counts as having them.
bool isStateful(const Node &node);

/// The same, as a kind. Naming a variable and drawing random numbers are no effects.
Effect effectOf(const Node &node);

/// A Constant's tensor; null for any other node, and for a constant that we could not decode.
const Tensor *constantOf(const Node &node);

/// The attribute in which a reader leaves a Variable node's value from the checkpoint.
inline constexpr std::string_view savedValueAttribute = "_switchyard_saved_value";

} // namespace switchyard
