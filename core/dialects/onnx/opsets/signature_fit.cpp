#include "core/dialects/onnx/opsets/signature_fit.h"

#include "core/dialects/onnx/file/optional_inputs.h"
#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/onnx/signature_table.h"

#include <fmt/format.h>

namespace switchyard::opsets {
namespace {

/// The dtype that each type variable was widened to.
using StandIns = std::map<std::string_view, DType>;

void requireArguments(const Restatement &step, const OnnxSignature &signature)
{
    for (const auto &[name, value] : step.node.attributes) {
        if (!name.starts_with('_') && !signature.takesAnyAttribute && !signature.attributes.contains(name))
            throw Error(fmt::format("it has the attribute '{}'", name));
    }
    for (const std::string &name : signature.requiredAttributes) {
        if (step.node.regions.empty() && !step.node.attributes.find(name))
            throw Error(fmt::format("it lacks the attribute '{}'", name));
    }
    const int count = step.node.regions.empty() ? step.inputCount() : static_cast<int>(step.node.inputs.size());
    if (count < signature.inputs.least || count > signature.inputs.most)
        throw Error(fmt::format("its number of inputs is {}", count));
    if (step.node.outputCount() > signature.outputs.most)
        throw Error(fmt::format("its number of outputs is {}", step.node.outputCount()));
}

bool takes(const OnnxArgument &argument, DType dtype)
{
    const std::string code = std::to_string(onnxElementType(dtype));
    return dtype == DType::Unknown || std::ranges::any_of(*argument.types, [&](const TypeCode &type) {
               return dtype == DType::Variant ? type.ends_with(')') : type == code;
           });
}

[[noreturn]] void refuseDType(DType dtype)
{
    if (dtype == DType::Variant)
        throw Error("it passes on a sequence or an optional",
                    Remedy("With {}, it may become tensors.", {Setting::Target, {}, "flat"}));
    throw Error(fmt::format("it works on {} values", dtypeName(dtype)));
}

/// Whether the node would compute the same numbers from wider ones.
bool mayBeWidened(const Node &node)
{
    const std::string &name = node.op.name();
    const auto isList = [](const ValueType &type) { return isHandle(type.dtype); };
    return node.regions.empty() && !opOf(node).isRandom && name != "Cast" && !name.ends_with("Like")
           && !name.ends_with("uantizeLinear") && !name.starts_with("QLinear")
           && std::ranges::none_of(node.outputs, isList);
}

DType standInFor(DType dtype, const OnnxArgument &argument)
{
    const bool isSmall = !isHandle(dtype) && !isNarrow(dtype) && dtype != DType::String && elementSize(dtype) <= 2;
    for (const DType wider : {DType::UInt8, DType::Int32, DType::Float32}) {
        const bool holdsIt = wider == DType::UInt8 ? dtype == DType::Bool : isFloat(wider) || !isFloat(dtype);
        if (isSmall && holdsIt && takes(argument, wider))
            return wider;
    }
    refuseDType(dtype);
}

StandIns widenInputs(Restatement &step, const OnnxSignature &signature)
{
    StandIns standIns;
    std::map<std::string_view, DType> seen;
    for (int index = 0; index < step.inputCount(); ++index) {
        const DType dtype = step[index] ? step[index].dtype() : DType::Unknown;
        // Such an input is held as the tensor that it may contain.
        if (dtype == DType::Unknown || (index == 0 && isOptionalInput(*step.node.inputs[0].node)))
            continue;
        const OnnxArgument &argument = *signature.inputs.at(index);
        if (const DType first = seen.try_emplace(argument.typeVariable, dtype).first->second;
            first != dtype && argument.form != OnnxArgument::Form::MixedList)
            throw Error(fmt::format("it mixes {} and {} values", dtypeName(first), dtypeName(dtype)));
        if (takes(argument, dtype))
            continue;
        if (!mayBeWidened(step.node))
            refuseDType(dtype);
        step.setInput(index, cast(step[index], standIns[argument.typeVariable] = standInFor(dtype, argument)));
    }
    return standIns;
}

} // namespace

void fitToSignature(Restatement &step)
{
    // The writer has another way to copy a sequence.
    if (roleOf(step.node) == Role::Identity && isHandle(step[0].dtype())
        && !isHandle(step[0].value().type().elementDType))
        return;
    const OnnxSignature &signature = *findOnnxSignature(step.node.op);
    requireArguments(step, signature);
    const StandIns standIns = widenInputs(step, signature);
    Terms outputs = standIns.empty() ? Terms() : step.apply();
    for (int index = 0; index < step.node.outputCount(); ++index) {
        const OnnxArgument &argument = *signature.outputs.at(index);
        const DType dtype = step.node.outputs[index].dtype;
        if (standIns.contains(argument.typeVariable))
            outputs[index] = cast(outputs[index], dtype);
        else if (!takes(argument, dtype))
            refuseDType(dtype);
    }
    step.replaceWith(outputs);
}

} // namespace switchyard::opsets
