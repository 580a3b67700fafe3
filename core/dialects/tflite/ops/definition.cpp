#include "core/dialects/tflite/ops/definition.h"

#include "core/dialects/onnx/building/elementwise_terms.h"
#include "core/dialects/tensorflow/lowering/borrowed_rule.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/tflite_dialect.h"
#include "core/ops/registry.h"
#include "core/tensor/cast.h"
#include "core/tensor/elementwise.h"
#include "core/tensor/fail.h"

#include <ranges>

namespace switchyard::tflite {

using namespace lowering;

namespace {

constexpr std::string_view marks = "?*!";

bool isByte(DType dtype)
{
    return dtype == DType::Int8 || dtype == DType::UInt8;
}

/// The inputs and attributes of QuantizeLinear or DequantizeLinear.
Term linear(std::string_view name, Term x, const Quantization &quantization, DType dtype)
{
    Builder &builder = x.builder();
    return op(name,
              {x, builder.constant(quantization.scale), builder.constant(math::cast(quantization.zeroPoint, dtype))},
              quantization.scale.rank() > 0 ? Attributes{{"axis", quantization.axis}} : Attributes());
}

/// Whether quantising `x` would only give back what it was made from. ONNX Runtime drops such a pair of ops itself, and
/// breaks the model if their result is an output and their input has another user.
bool isDequantized(Term x, const Quantization &quantization, DType dtype)
{
    return x.madeBy("DequantizeLinear") && x.operand(0).dtype() == dtype && quantization.scale.rank() == 0
           && *x.operand(1).constant() == quantization.scale
           && x.operand(2).constant()->toInt() == quantization.zeroPoint.toInt();
}

/// Scales or zero points as floats that broadcast against `x`.
Term alongAxis(Term x, const Tensor &numbers, int64_t axis)
{
    Dims dims = numbers.dims();
    if (!dims.empty())
        dims.resize(std::max<int64_t>(x.rank() - axis, 1), 1);
    return x.builder().constant(math::cast(numbers, DType::Float32).reshaped(dims));
}

bool isAllZero(const Tensor &zeroPoints)
{
    return std::ranges::count(zeroPoints.toInts(), 0) == zeroPoints.size();
}

void expandByDefinition(Expansion &expansion)
{
    const Node &node = expansion.node;
    if (node.attributes.find(refusalAttribute))
        throw Inability(node.attribute<std::string>(refusalAttribute));
    const Definition &definition = *Definitions::instance().find(node.op.name());
    ExpansionCall call(expansion);
    const Call c(call, definition);
    Terms outputs = definition.build(c);
    if (definition.kind == Definition::Kind::Computes)
        outputs[0] = c.activated(outputs[0]);
    for (int index = 0; index < std::min<int>(node.outputCount(), outputs.size()); ++index) {
        Term &output = outputs[index];
        const DType declared = node.outputs[index].dtype;
        const Quantization quantization = Quantization::read(node.attributes, Definition::outputPrefix(index));
        if (quantization && isFloat(output.dtype()))
            output = quantized(output, quantization, declared);
        // Inference also sends masks through an op that only moves elements.
        if (output.dtype() != declared && (definition.kind != Definition::Kind::Moves || output.dtype() != DType::Bool))
            throw Inability(
                fmt::format("it is to give {} where we compute {}", dtypeName(declared), dtypeName(output.dtype())));
    }
    call.setOutputs(outputs);
}

void borrowRules(Op &op, const Op &namesake)
{
    op.copiesFrom = namesake.copiesFrom;
    op.infer = namesake.infer;
    op.meaning = namesake.meaning;
    op.isSizedByValues = namesake.isSizedByValues;
    op.inferSizes = namesake.inferSizes;
    op.usualValues = namesake.usualValues;
    op.subscript = namesake.subscript;
}

} // namespace

std::vector<std::string_view> Definition::words() const
{
    std::vector<std::string_view> all;
    for (const auto word : std::views::split(inputs, ' '))
        all.emplace_back(word.begin(), word.end());
    return all;
}

std::string Definition::inputPrefix(int index) const
{
    const std::vector<std::string_view> all = words();
    const std::string_view word = all[std::min<size_t>(index, all.size() - 1)];
    const std::string plain(word.substr(0, word.find_first_of(marks)));
    return (word.ends_with('*') ? plain + std::to_string(index) : plain) + "_";
}

std::string Definition::outputPrefix(int index)
{
    return index == 0 ? "output_" : fmt::format("output{}_", index);
}

DType Call::outputDType(int index) const
{
    if (index >= node().outputCount())
        math::fail("Output {} is missing.", index);
    return node().outputs[index].dtype;
}

Quantization Call::quantizationOf(int input) const
{
    return Quantization::read(node().attributes, m_definition.inputPrefix(input));
}

Term Call::operator[](int index) const
{
    const Term input = raw(index);
    if (!input || m_definition.kind == Definition::Kind::Moves || !isInteger(input.dtype()))
        return input;
    return dequantized(input, quantizationOf(index));
}

Terms Call::inputs() const
{
    Terms all;
    for (int index = 0; index < inputCount() && raw(index); ++index)
        all.push_back((*this)[index]);
    return all;
}

Term Call::weights(int index, int input) const
{
    Quantization quantization = quantizationOf(index);
    if (!quantization || raw(index).dtype() != DType::UInt8 || !isFloat(raw(input).dtype()))
        return (*this)[index];
    quantization.zeroPoint = Tensor::zeros(DType::Int64, quantization.scale.dims());
    return dequantized(cast(raw(index), DType::Int8), quantization);
}

Term Call::bias(int index, int input, int weights) const
{
    const Quantization ofInput = quantizationOf(input);
    const Quantization ofWeights = quantizationOf(weights);
    if (!raw(index) || !isInteger(raw(index).dtype()) || !ofInput || !ofWeights)
        return (*this)[index];
    const Tensor scale = math::apply(math::Binary::Multiply, ofInput.scale, ofWeights.scale);
    return dequantized(flattened(raw(index)), {scale, Tensor::zeros(DType::Int64, scale.dims())});
}

Term Call::activated(Term x) const
{
    const auto name = node().attributeOr<std::string>("activation", "");
    if (name.empty())
        return x;
    if (name == "RELU")
        return isFloat(x.dtype()) ? op("Relu", {x}) : greater(x, x.like(0));
    if (name == "RELU6" || name == "RELU_N1_TO_1")
        return name == "RELU6" ? clip(x, 0, 6) : clip(x, -1, 1);
    if (name == "TANH" && m_definition.kind == Definition::Kind::Recurs)
        return op("Tanh", {x});
    throw Inability(fmt::format("it has the fused activation {}", name));
}

Term dequantized(Term x, const Quantization &quantization)
{
    if (!quantization)
        return x;
    x = x.dtype() == DType::Int4 ? cast(x, DType::Int8) : x;
    const bool isSymmetric = isAllZero(quantization.zeroPoint);
    if (isByte(x.dtype()) || (x.dtype() == DType::Int32 && isSymmetric))
        return linear("DequantizeLinear", x, quantization, x.dtype());
    const Term steps = cast(x, DType::Float32);
    return (isSymmetric ? steps : steps - alongAxis(x, quantization.zeroPoint, quantization.axis))
           * alongAxis(x, quantization.scale, quantization.axis);
}

Term quantized(Term x, const Quantization &quantization, DType dtype)
{
    if (isByte(dtype))
        return isDequantized(x, quantization, dtype) ? x.operand(0) : linear("QuantizeLinear", x, quantization, dtype);
    if (dtype != DType::Int16 && dtype != DType::Int32)
        throw Inability(fmt::format("it quantises to {}", dtypeName(dtype)));
    Term steps = op("Round", {x / alongAxis(x, quantization.scale, quantization.axis)});
    if (!isAllZero(quantization.zeroPoint))
        steps = steps + alongAxis(x, quantization.zeroPoint, quantization.axis);
    constexpr double largestFloatInInt32 = 0x1p31 - 128;
    return cast(dtype == DType::Int16 ? clip(steps, INT16_MIN, INT16_MAX) : clip(steps, INT32_MIN, largestFloatInInt32),
                dtype);
}

const Definitions &Definitions::instance()
{
    static const Definitions all = [] {
        Definitions definitions;
        for (const auto addFamily :
             {addElementwiseOps, addReductionOps, addShapeOps, addLayerOps, addRecurrentOps, addDetectionOps})
            addFamily(definitions);
        return definitions;
    }();
    return all;
}

void Definitions::begin(Category category, Definition::Kind kind)
{
    m_family = {.category = category, .kind = kind};
}

Definition &Definitions::insert(std::string_view name, std::string_view inputs, std::function<Terms(C)> build)
{
    std::ranges::copy_if(inputs, std::back_inserter(m_inputNames[name]),
                         [](char letter) { return marks.find(letter) == std::string_view::npos; });
    return m_all[name] = {name, m_family.category, m_family.kind, inputs, std::move(build)};
}

Definition &Definitions::add(std::string_view name, std::string_view inputs, Term (*build)(C))
{
    return insert(name, inputs, [build](C c) { return Terms{build(c)}; });
}

Definition &Definitions::add(std::string_view name, std::string_view inputs, Terms (*build)(C))
{
    return insert(name, inputs, build);
}

Definition &Definitions::addLike(std::string_view name, std::string_view inputs, std::string_view tensorFlowName)
{
    Definition &definition = insert(
        name, inputs, [tensorFlowName](C c) { return asTensorFlow(tensorFlowName, c.inputs(), c.node().attributes); });
    definition.namesake = tensorFlowOp(tensorFlowName);
    return definition;
}

const Definition *Definitions::find(std::string_view name) const
{
    const auto found = m_all.find(name);
    return found == m_all.end() ? nullptr : &found->second;
}

void Definitions::addTo(OpRegistry &ops) const
{
    for (const auto &[name, definition] : m_all) {
        Op op = {.id = {domain, name},
                 .category = definition.category,
                 .infer = inferByExpansion,
                 .evaluate = evaluateByExpansion,
                 .expand = expandByDefinition,
                 .inferSizes = definition.inferSizes,
                 .inputNames = m_inputNames.at(name)};
        // Folding would lose its state.
        if (definition.kind == Definition::Kind::Recurs)
            op.isLeftToRuntime = [](const Node &, const Tensors &) { return true; };
        if (definition.namesake) {
            Op elaborate = op;
            elaborate.id = {domain, name, elaborateVersion};
            ops.add(std::move(elaborate));
            const Op &namesake = *ops.find(*definition.namesake);
            borrowRules(op, namesake);
            op.evaluate = definition.borrowsKernel ? namesake.evaluate : op.evaluate;
        }
        ops.add(std::move(op));
    }
}

} // namespace switchyard::tflite
