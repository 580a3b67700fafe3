// TensorFlow 1's ref variables and TensorFlow 2's resource variables. Both are reached through a handle, so most
// ops have one kernel under two names; the ref form also passes its handle on.

#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/dialects/tensorflow/ops/strided_slice.h"
#include "core/ops/values/variable.h"

namespace switchyard {
namespace {

using math::Binary;
using math::Combiner;

const Tensor &currentValue(const KernelCall &call, int input = 0)
{
    return valueOfVariable(call.context().resources(), call.input(input));
}

void store(KernelCall &call, Tensor value)
{
    call.context().resources().write<Variable>(call.input(0)).value = std::move(value);
    call.setOutput(0, call.input(0));
}

Tensor newVariable(const KernelCall &call)
{
    const Node &node = call.node();
    requireLoaded(node);
    const auto variable = std::make_shared<Variable>();
    variable->value = node.attributeOr(savedValueAttribute, Tensor());
    return call.context().resources().add(variable, "variable '" + node.name + "'", node.op.name() != "VarHandleOp");
}

Tensor openVariable(KernelCall &call)
{
    if (isAnonymousVariable(call.node()))
        return newVariable(call);
    return sharedHandle(call.context().resources(), call.node().op.name(), call.node(),
                        [&] { return newVariable(call); });
}

void inferRefVariable(InferCall &call)
{
    const Shape &shape = call.attribute<Shape>("shape");
    // The first Variable op could not tell a scalar from an unknown shape.
    if (shape.rank() != 0 || call.node().op.name() != "Variable")
        call.setShape(0, shape);
}

void assign(KernelCall &call)
{
    const Tensor &old = call.context().resources().read<Variable>(call.input(0)).value;
    if (old)
        requireElement(call.input(1), old.dtype(),
                       call.node().attributeOr("validate_shape", false) ? Shape(old.dims()) : Shape(), "variable");
    store(call, call.input(1));
}

template <Binary op>
void accumulate(KernelCall &call)
{
    const Tensor &old = currentValue(call);
    requireElement(call.input(1), old.dtype(), old.dims(), "variable");
    store(call, math::apply(op, old, call.input(1)));
}

void countUpTo(KernelCall &call)
{
    Tensor old = currentValue(call);
    if (old.toInt() >= call.attribute<int64_t>("limit"))
        math::fail("The counter has reached its limit of {}.", call.attribute<int64_t>("limit"));
    store(call, math::apply(Binary::Add, old, 1.0));
    call.setOutput(0, std::move(old));
}

} // namespace

const Tensor &valueOfVariable(const Resources &resources, const Tensor &handle)
{
    const Tensor &value = resources.read<Variable>(handle).value;
    if (!value)
        throw Error("The " + handle.handle()->summary() + " has no value.",
                    Remedy("Open the model with its checkpoint, or cut the graph after the variable with {}.",
                           Setting::Inputs));
    return value;
}

void addVariableOps(OpRegistry &ops)
{
    const Family variables(ops, {.category = Category::State, .role = Role::Variable});
    variables.add({"Variable", "VariableV2"}, inferRefVariable, openVariable);
    const auto inferHandle = [](InferCall &call) {
        call.output(0) = {DType::Resource, Shape::scalar(), call.attribute<DType>("dtype"),
                          call.attribute<Shape>("shape")};
    };
    variables.add({"VarHandleOp"}, inferHandle, openVariable);

    const Family family = stateFamily(ops);
    family.add({"TemporaryVariable"}, inferRefVariable, newVariable);
    family.add({"DestroyTemporaryVariable"}, inferSameShape, [](KernelCall &call) { return currentValue(call); });
    family.add({"DestroyResourceOp"}, {}, [](KernelCall &call) {
        if (dynamic_cast<const Variable *>(call.context().resources().find(call.input(0))))
            store(call, {});
    });
    family.add({"DisableCopyOnRead"}, {}, [](KernelCall &) {});
    family.add({"VarIsInitializedOp", "IsVariableInitialized"}, inferScalars, [](KernelCall &call) {
        const Variable &variable = call.context().resources().read<Variable>(call.input(0));
        return Tensor::scalar(bool(variable.value));
    });

    const auto inferRead = [](InferCall &call) {
        for (int i = 0; i < call.outputCount(); ++i)
            call.setShape(i, call.type(i).elementShape);
    };
    family.add({"ReadVariableOp", "_ReadVariablesOp"}, inferRead, [](KernelCall &call) {
        for (int i = 0; i < call.outputCount(); ++i) {
            requireElement(currentValue(call, i), call.node().outputs[i].dtype, {}, "reader");
            call.setOutput(i, currentValue(call, i));
        }
    });

    const auto inferShape = [](InferCall &call) { return Dims{call.type(0).elementShape.rank()}; };
    family.add({"VariableShape"}, inferShape, [](KernelCall &call) {
        const Dims &dims = currentValue(call).dims();
        return Tensor::ofInts(call.attribute<DType>("out_type"), {std::ssize(dims)}, dims);
    });

    const auto inferGather = [](InferCall &call) {
        const Shape &table = call.type(0).elementShape;
        const int64_t batchRank = call.attribute<int64_t>("batch_dims");
        if (table.hasRank() && call.shape(1).hasRank())
            call.setShape(0, math::gatherDims(table.dims(), call.shape(1).dims(), batchRank, batchRank));
    };
    family.add({"ResourceGather"}, inferGather, [](KernelCall &call) {
        const int64_t batchRank = call.attribute<int64_t>("batch_dims");
        return math::gather(currentValue(call), call.input(1), batchRank, batchRank);
    });

    const auto inferGatherNd = [](InferCall &call) {
        const Shape &table = call.type(0).elementShape;
        if (table.hasRank() && call.shape(1).hasRank() && call.shape(1).dim(-1) != unknownDim)
            call.setShape(0, math::gatherNdDims(table.dims(), call.shape(1).dims()));
    };
    family.add({"ResourceGatherNd"}, inferGatherNd,
               [](KernelCall &call) { return math::gatherNd(currentValue(call), call.input(1)); });

    family.add({"Assign", "AssignVariableOp"}, [](InferCall &call) { return call.shape(1); }, assign);
    family.add({"AssignAdd", "AssignAddVariableOp"}, inferSameShape, accumulate<Binary::Add>);
    family.add({"AssignSub", "AssignSubVariableOp"}, inferSameShape, accumulate<Binary::Subtract>);
    family.add({"StridedSliceAssign", "ResourceStridedSliceAssign"}, inferSameShape, [](KernelCall &call) {
        const Tensor &old = currentValue(call);
        store(call, stridedSliceOf(call, old.dims()).write(old, call.input(4)));
    });
    family.add({"CountUpTo", "ResourceCountUpTo"}, inferScalars, countUpTo);

    const std::pair<std::string, Combiner> combiners[] = {
        {"Update", std::nullopt}, {"Add", Binary::Add},     {"Sub", Binary::Subtract}, {"Mul", Binary::Multiply},
        {"Div", Binary::Divide},  {"Min", Binary::Minimum}, {"Max", Binary::Maximum}};
    for (const auto &[suffix, how] : combiners) {
        const Combiner combiner = how;
        family.add({"Scatter" + suffix, "ResourceScatter" + suffix}, inferSameShape, [combiner](KernelCall &call) {
            store(call, math::scatter(currentValue(call), call.input(1), call.input(2), combiner));
        });
        if (combiner == Binary::Multiply || combiner == Binary::Divide)
            continue;
        family.add({"ScatterNd" + suffix, "ResourceScatterNd" + suffix}, inferSameShape, [combiner](KernelCall &call) {
            store(call, tensorflow_ops::scatterNdByPolicy(call.node(), currentValue(call), call.input(1), call.input(2),
                                                          combiner));
        });
    }
}

} // namespace switchyard
