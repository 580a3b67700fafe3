#pragma once

#include "core/dialects/onnx/building/expansion_call.h"

namespace switchyard::pytorch {

using namespace lowering;

/// For each input of a node, the argument that it is, or is an item of. A Python number has `numberMark` in front.
inline constexpr std::string_view argumentsAttribute = "_switchyard_arguments";
inline constexpr char numberMark = '#';
/// The shapes that the file declares for a node's outputs, and then for its first input.
inline constexpr std::string_view shapesAttribute = "_switchyard_shapes";
/// On a node that takes or gives complex numbers: the inputs that hold them, and -1 if its outputs do.
inline constexpr std::string_view complexAttribute = "_switchyard_complex";

/// The indices of the inputs that make up an argument.
std::vector<int> inputsNamed(const Node &node, std::string_view name);

/// An op's name with no overload, and with no underscore for working in place: "add" for "add_.Tensor".
std::string_view plainName(OpId op);

/// No tensor unless the literal is a number or a list of them.
Tensor tensorOfLiteral(const Attribute &literal);

/// The smallest dtype that holds both, by PyTorch's table. Unknown gives way to any.
DType promoteTypes(DType a, DType b);

/// The arguments of one node by their names in PyTorch, whether the node has them as inputs or as attributes, or leaves
/// them to their defaults. What asks for one that is None, or of another kind, throws Error.
class Arguments {
public:
    /// `parameters` are as in Definition.
    Arguments(const ExpansionCall &call, std::string_view parameters);

    /// The same with each input that is not None replaced. `replacement` takes its index and its value.
    Arguments withInputs(const std::function<Term(int, Term)> &replacement) const;

    std::string_view op() const { return plainName(m_call.node().op); }
    int inputCount() const { return static_cast<int>(m_inputs.size()); }
    /// The argument that an input is, or is an item of.
    std::string_view nameOf(int input) const;
    int outputCount() const { return m_call.node().outputCount(); }
    /// As the file declares them.
    DType dtype(int output = 0) const;
    const Shape &shape(int output = 0) const;
    const Shape &shapeOfFirstInput() const { return shape(outputCount()); }

    /// Whether it is not None. has() also wants a list not to be empty.
    bool isGiven(std::string_view name) const;
    bool has(std::string_view name) const;
    bool isText(std::string_view name) const;
    bool isNumber(std::string_view name) const;
    bool isComplex(std::string_view name) const;
    bool isComplex(int input) const;
    bool givesComplex() const { return isComplex(-1); }

    /// A tensor, or a number as a scalar of int64, float64 or bool.
    Term operator[](std::string_view name) const;
    /// The same, or null for None.
    Term optional(std::string_view name) const { return has(name) ? (*this)[name] : Term(); }
    Term as(std::string_view name, DType dtype) const { return cast((*this)[name], dtype); }
    /// In the dtype of the result, but 16-bit floats as float32, so that a formula is rounded only once.
    Term real(std::string_view name) const;
    Terms tensors(std::string_view name) const;
    /// The same, for a list in which None is null.
    Terms optionalTensors(std::string_view name) const;
    /// A list of integers, which may be computed, as scalars.
    Terms sizes(std::string_view name) const;
    /// No tensor unless the value is known, as it is in a run.
    Tensor known(std::string_view name) const;

    // These throw Inability if the value is computed, and not known yet.
    int64_t integer(std::string_view name) const;
    double number(std::string_view name) const;
    bool flag(std::string_view name) const { return number(name) != 0; }
    std::vector<double> numbers(std::string_view name) const;
    Dims ints(std::string_view name) const;
    /// With one for each of `count` axes, for which a single one may stand.
    Dims ints(std::string_view name, int count) const;
    /// From 0, for a tensor of this rank. As in PyTorch, a scalar has the axis 0.
    int axis(std::string_view name, int rank) const;
    Dims axes(std::string_view name, int rank) const;
    /// "" for None.
    std::string text(std::string_view name) const;

    /// The dtype in which PyTorch combines these operands. A tensor with axes outranks a scalar tensor, and that a
    /// number, unless the lesser is a float among integers or an integer among booleans.
    DType promoted(std::initializer_list<std::string_view> names) const;

private:
    std::string_view defaultOf(std::string_view name) const;
    Tensor literal(std::string_view name) const;
    Tensors constants(std::string_view name) const;
    Builder &builder() const;

    const ExpansionCall &m_call;
    std::string_view m_parameters;
    Terms m_inputs;
};

using A = const Arguments &;

/// float32 for a narrower float, and else the same.
inline DType widenedType(DType dtype)
{
    return isFloat(dtype) && elementSize(dtype) < 4 ? DType::Float32 : dtype;
}

/// Throws Inability. `what` goes on from "Switchyard cannot".
[[noreturn]] void refuse(std::string_view what, const char *remedy = "");

inline constexpr const char *exportForInference = "Call model.eval(), and export the model again.";

} // namespace switchyard::pytorch
