// The ops that only speak: Assert and Print.

#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

namespace switchyard {
namespace {

/// The inputs from `first` on, each with at most `most` of its elements, or all if that is negative.
std::string inputsText(const KernelCall &call, int first, int64_t most)
{
    std::string text;
    for (int input = first; input < call.inputCount(); ++input) {
        const Tensor &tensor = call.input(input);
        text += text.empty() ? "[" : " [";
        const int64_t shown = most < 0 ? tensor.size() : std::min(most, tensor.size());
        for (int64_t index = 0; index < shown; ++index) {
            text += index > 0 ? " " : "";
            text += tensor.dtype() == DType::String ? printable(tensor.values<std::string>()[index])
                                                    : elementText(tensor, index);
        }
        text += shown < tensor.size() ? " ...]" : "]";
    }
    return text;
}

void checkAssertion(KernelCall &call)
{
    if (call.input(0).size() != 1)
        math::fail("The condition must be one boolean, but has the shape {}.", call.input(0).dims());
    if (!call.input(0).values<bool>()[0])
        math::fail("The assertion failed: {}.", inputsText(call, 1, call.attribute<int64_t>("summarize")));
}

} // namespace

void addMessageOps(OpRegistry &ops)
{
    const Family family = stateFamily(ops);
    family.add({"Assert"}, {}, checkAssertion);
    family.add({"Print"}, tensorflow_ops::inferSameType, [](KernelCall &call) {
        call.context().print(call.attribute<std::string>("message")
                             + inputsText(call, 1, call.attribute<int64_t>("summarize")));
        return call.input(0);
    });
    family.add({"PrintV2"}, {}, [](KernelCall &call) {
        for (const std::string &line : call.input(0).values<std::string>())
            call.context().print(line);
    });
}

} // namespace switchyard
