// The ops that only speak: Assert and Print.

#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/run_context.h"
#include "core/support/text.h"
#include "core/tensor/fail.h"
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
    addOps(ops, {"Assert"}, stateOp({}, checkAssertion));
    addOps(ops, {"Print"},
           stateOp([](InferCall &call) { call.output(0) = call.type(0); },
                   [](KernelCall &call) {
                       call.context().print(call.attribute<std::string>("message")
                                            + inputsText(call, 1, call.attribute<int64_t>("summarize")));
                       call.setOutput(0, call.input(0));
                   }));
    addOps(ops, {"PrintV2"}, stateOp({}, [](KernelCall &call) {
               for (const std::string &line : call.input(0).values<std::string>())
                   call.context().print(line);
           }));
}

} // namespace switchyard
