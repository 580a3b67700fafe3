#pragma once

#include "core/dialects/onnx/building/expansion_call.h"
#include "core/dialects/tflite/ops/quantization.h"

namespace switchyard {
class OpRegistry;
}

namespace switchyard::tflite {

using lowering::Term;
using lowering::Terms;

/// Says, in words that can follow "because", why we cannot give a node TFLite's meaning. It is then only drawn.
inline constexpr std::string_view refusalAttribute = "_switchyard_refusal";

/// On a convolution: the channels that the file says its image has, for where inference cannot tell.
inline constexpr std::string_view channelsAttribute = "_switchyard_channels";

/// The version of an op on a node whose activation, scales or other options make it more than its namesake. Such a node
/// has no Meaning, and only the expansion tells its types.
inline constexpr int elaborateVersion = 1;

class Call;
using C = const Call &;

/// A built-in op, by its expansion.
struct Definition {
    /// What the op does with quantised tensors.
    enum class Kind {
        Computes, ///< With the numbers that they stand for. Its result is activated, and then quantised.
        Recurs,   ///< The same, but the activation is its cell's. Its last states follow its outputs.
        Moves,    ///< It takes the integers as they are.
    };

    std::string_view name;
    Category category = Category::Other;
    Kind kind = Kind::Computes;
    /// With spaces between. "bias?" may be left out, "values*" stands for one or more, and "state!" is a state.
    std::string_view inputs;
    std::function<Terms(C)> build;
    /// The op of TensorFlow's or ONNX's that takes the same inputs and attributes, and lends its rules for types and
    /// sizes. Those follow partly known shapes, which an expansion cannot.
    std::optional<OpId> namesake;
    /// It also lends its kernel, which is faster than an expansion.
    bool borrowsKernel = false;
    void (*inferSizes)(SizeCall &) = nullptr;

    /// One for each word of `inputs`, with its mark.
    std::vector<std::string_view> words() const;
    /// What begins the attributes that hold the quantisation of an input or an output: "filter_", "output_".
    std::string inputPrefix(int index) const;
    static std::string outputPrefix(int index);
};

/// One use of a definition.
class Call {
public:
    Call(const lowering::ExpansionCall &call, const Definition &definition) : m_call(call), m_definition(definition) {}

    const Node &node() const { return m_call.node(); }
    const Definition &definition() const { return m_definition; }
    int inputCount() const { return static_cast<int>(node().inputs.size()); }
    DType outputDType(int index = 0) const;

    template <class T>
    const T &attribute(std::string_view name) const
    {
        return node().attribute<T>(name);
    }
    /// A file may leave out an op's options, which are then all 0.
    int64_t number(std::string_view name) const { return node().attributeOr<int64_t>(name, 0); }
    bool flag(std::string_view name) const { return node().attributeOr(name, false); }

    /// An input, dequantised unless the op only moves it. Null if it is left out.
    Term operator[](int index) const;
    Terms inputs() const;
    Term raw(int index) const { return m_call[index]; }
    const Tensor &constant(int index) const { return m_call.constant(index); }
    /// Weights for `input`. Beside floats, TFLite reads uint8 weights as int8.
    Term weights(int index, int input = 0) const;
    /// An integer bias has the scale of the products that it is added to, whatever the file says.
    Term bias(int index, int input, int weights) const;
    Quantization quantizationOf(int input) const;

    /// Applies the node's fused activation.
    Term activated(Term x) const;

private:
    const lowering::ExpansionCall &m_call;
    const Definition &m_definition;
};

Term dequantized(Term x, const Quantization &quantization);
Term quantized(Term x, const Quantization &quantization, DType dtype);

/// Every op that has an expansion.
class Definitions {
public:
    static const Definitions &instance();

    /// What is added from now on is of this family.
    void begin(Category category, Definition::Kind kind);
    Definition &add(std::string_view name, std::string_view inputs, Term (*build)(C));
    Definition &add(std::string_view name, std::string_view inputs, Terms (*build)(C));
    /// An op that computes what one of TensorFlow's does, from the same inputs and attributes.
    Definition &addLike(std::string_view name, std::string_view inputs, std::string_view tensorFlowName);

    /// Null if there is none.
    const Definition *find(std::string_view name) const;
    void addTo(OpRegistry &ops) const;

private:
    Definition &insert(std::string_view name, std::string_view inputs, std::function<Terms(C)> build);

    Definition m_family;
    std::map<std::string_view, Definition> m_all;
    /// What Op::inputNames points at.
    std::map<std::string_view, std::string> m_inputNames;
};

void addElementwiseOps(Definitions &all);
void addReductionOps(Definitions &all);
void addShapeOps(Definitions &all);
void addLayerOps(Definitions &all);
void addRecurrentOps(Definitions &all);
void addDetectionOps(Definitions &all);

} // namespace switchyard::tflite
