#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/control_flow.h"

namespace switchyard {
namespace {

void inferSameTypes(InferCall &call)
{
    for (int i = 0; i < call.outputCount(); ++i) {
        const DType declared = call.output(i).dtype;
        call.output(i) = call.type(i);
        if (declared != DType::Unknown)
            call.output(i).dtype = declared;
    }
}

void passInputsOn(KernelCall &call)
{
    for (int i = 0; i < call.outputCount(); ++i)
        call.setOutput(i, call.input(i));
}

void inferSwitch(InferCall &call)
{
    for (int i = 0; i < call.outputCount(); ++i)
        call.output(i) = call.type(0);
}

LoopForm formOfWhile(const Node &loop)
{
    return {.loop = &loop,
            .condition = loop.regions.at(0),
            .body = loop.regions.at(1),
            .carriedCount = static_cast<int>(loop.inputs.size())};
}

} // namespace

void addTensorFlowControlOps(OpRegistry &ops)
{
    addOps(ops, {"Placeholder", "PlaceholderV2", "PlaceholderWithDefault"},
           {.role = Role::Input,
            .infer = [](InferCall &call) { call.setShape(0, call.node().attributeOr("shape", Shape())); }});
    const auto giveValue = [](KernelCall &call) { call.setOutput(0, call.attribute<Tensor>("value")); };
    addOps(ops, {"Const", "HostConst"}, {.role = Role::Constant, .evaluate = giveValue});
    addOps(ops, {"Identity", "IdentityN", "RefIdentity"},
           {.role = Role::Identity, .infer = inferSameTypes, .evaluate = passInputsOn});
    addOps(ops, {"NoOp"}, {.role = Role::NoOp, .evaluate = [](KernelCall &) {}});

    const auto add = [&ops](OpNames names, Role role, TypeRule infer = {}, std::string_view title = {}) {
        addOps(ops, names, {.category = Category::Control, .role = role, .infer = std::move(infer), .title = title});
    };
    // The dataflow scheduler gives these their meaning, so they have no kernels. Inference joins a Merge's inputs.
    add({"Switch", "RefSwitch"}, Role::Switch, inferSwitch, "Switch");
    add({"_SwitchN"}, Role::SwitchN, inferSwitch);
    add({"Merge", "RefMerge"}, Role::Merge, {}, "Merge");
    add({"Enter", "RefEnter"}, Role::Enter, inferSameTypes, "Enter");
    add({"Exit", "RefExit"}, Role::Exit, inferSameTypes);
    add({"NextIteration", "RefNextIteration"}, Role::NextIteration, inferSameTypes);
    add({"LoopCond"}, Role::LoopCond, inferSameTypes);
    add({"ControlTrigger"}, Role::ControlTrigger);

    add({"If", "StatelessIf"}, Role::If, {}, "If");
    add({"Case", "StatelessCase"}, Role::Case, {}, "Case");
    add({"PartitionedCall", "StatefulPartitionedCall"}, Role::Call, {}, "Call");
    add({"While", "StatelessWhile"}, Role::Loop, {}, "While");
    ops.describe({"While", "StatelessWhile"}, &Op::loopForm, formOfWhile);
}

} // namespace switchyard
