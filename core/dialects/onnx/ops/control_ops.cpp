// Constants, control flow, and the sequences and optionals that it carries.

#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/dialects/onnx/ops/sparse_constant.h"
#include "core/ops/control_flow.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"

namespace switchyard::onnx_ops {
namespace {

int64_t entryOr0(const Node &node, std::string_view name, size_t index)
{
    const Dims entries = intsOr(node, name, {});
    return index < entries.size() ? entries[index] : 0;
}

/// Some exporters declare the counter and the condition as vectors of one element, and the body then gets those.
void inferLoopParameters(InferCall &call)
{
    const std::vector<Node *> &parameters = loopForm(call.node()).body->parameters;
    for (size_t index = 0; index < std::min<size_t>(parameters.size(), 2); ++index) {
        ValueType &type = parameters[index]->outputs[0];
        type = {index == 0 ? DType::Int64 : DType::Bool, Dims(type.shape.rank() == 1 ? 1 : 0, 1)};
    }
}

void inferScanParameters(InferCall &call)
{
    const LoopForm form = loopForm(call.node());
    const int count = std::min(call.inputCount(), static_cast<int>(form.body->parameters.size()));
    for (int index = form.carriedCount; index < count; ++index) {
        ValueType &type = form.body->parameters[index]->outputs[0];
        const Shape &whole = call.shape(index);
        const int64_t axis = entryOr0(call.node(), "scan_input_axes", index - form.carriedCount);
        if (call.dtype(index) != DType::Unknown)
            type.dtype = call.dtype(index);
        type.shape = whole.hasRank() ? withoutAxis(whole.dims(), normalizeAxis(axis, whole.rank())) : Shape();
    }
}

int64_t scanLength(const InferCall &call, const LoopForm &form)
{
    int64_t length = unknownDim;
    for (int index = form.carriedCount; index < form.carriedCount + form.scannedCount; ++index) {
        const Shape &whole = call.shape(index);
        if (whole.hasRank())
            length = sameDim(
                length, whole.dim(normalizeAxis(entryOr0(call.node(), "scan_input_axes", index - form.carriedCount),
                                                whole.rank())));
    }
    return length;
}

/// The outputs after the carried ones stack a result of the body from each iteration.
void inferScanOutputs(InferCall &call)
{
    const LoopForm form = loopForm(call.node());
    const int64_t length = scanLength(call, form);
    const int count = std::min(call.outputCount(), static_cast<int>(form.body->results.size()) - form.firstResult);
    for (int index = form.carriedCount; index < count; ++index) {
        const ValueType row = form.body->results[form.firstResult + index].type();
        call.output(index) = {.dtype = row.dtype};
        if (row.shape.hasRank())
            call.setShape(index, oneHotDims(row.shape.dims(), length,
                                            entryOr0(call.node(), "scan_output_axes", index - form.carriedCount)));
    }
}

/// A dense constant has its type already.
void inferConstant(InferCall &call)
{
    if (hasSparseValue(call.node()))
        call.output(0) = typeOfSparseValue(call.node());
}

void evaluateConstant(KernelCall &call)
{
    call.setOutput(0, hasSparseValue(call.node()) ? denseValueOf(call.node()) : call.attribute<Tensor>("value"));
}

/// The verifier has yet to see a node that was just read, so any of these may be missing.
LoopForm formOfLoop(const Node &loop)
{
    Region &body = *loop.regions.at(0);
    const auto itemOf = [](const auto &list, size_t index) {
        return index < list.size() ? list[index] : std::decay_t<decltype(list[0])>();
    };
    return {.loop = &loop,
            .body = &body,
            .carriedCount = static_cast<int>(loop.inputs.size()) - 2,
            .firstInput = 2,
            .firstParameter = 2,
            .firstResult = 1,
            .tripLimit = itemOf(loop.inputs, 0),
            .firstCondition = itemOf(loop.inputs, 1),
            .nextCondition = itemOf(body.results, 0),
            .iterationParameter = itemOf(body.parameters, 0),
            .conditionParameter = itemOf(body.parameters, 1)};
}

ScanAxis axisOfScan(const Node &scan, bool isOutput, int index)
{
    return {entryOr0(scan, isOutput ? "scan_output_axes" : "scan_input_axes", index),
            entryOr0(scan, isOutput ? "scan_output_directions" : "scan_input_directions", index) != 0};
}

LoopForm formOfScan(const Node &scan)
{
    const auto scannedCount =
        static_cast<int>(std::clamp<int64_t>(scan.attribute<int64_t>("num_scan_inputs"), 0, INT32_MAX));
    return {.loop = &scan,
            .body = scan.regions.at(0),
            .carriedCount = static_cast<int>(scan.inputs.size()) - scannedCount,
            .scannedCount = scannedCount,
            .scanAxis = axisOfScan,
            .hasFixedLayout = true};
}

void addRoles(OpRegistry &ops)
{
    ops.add(
        {.id = onnxOp("Constant", 1), .role = Role::Constant, .infer = inferConstant, .evaluate = evaluateConstant});
    ops.add({.id = onnxOp("Identity", 1),
             .role = Role::Identity,
             .infer = [](InferCall &call) { call.output(0) = call.type(0); },
             .evaluate = passInputOn});
    ops.add({.id = onnxOp("If", 1), .category = Category::Control, .role = Role::If});
    ops.add({.id = onnxOp("Loop", 1),
             .category = Category::Control,
             .role = Role::Loop,
             .infer = inferScanOutputs,
             .inferParameters = inferLoopParameters,
             .loopForm = formOfLoop});
    // Before opset 9, a Scan also had a batch axis.
    ops.add({.id = onnxOp("Scan", 9),
             .category = Category::Control,
             .role = Role::Loop,
             .infer = inferScanOutputs,
             .inferParameters = inferScanParameters,
             .loopForm = formOfScan});
}

void setSequenceType(InferCall &call, DType elementDType, Shape elementShape)
{
    call.output(0) = {DType::Variant, Shape::scalar(), elementDType, std::move(elementShape)};
}

void inferElement(InferCall &call)
{
    const ValueType &container = call.type(0);
    call.output(0) = {container.elementDType, container.elementShape};
}

void inferConstruction(InferCall &call)
{
    Shape shape = call.shape(0);
    for (int index = 1; index < call.inputCount(); ++index)
        shape = joinShapes(shape, call.shape(index));
    setSequenceType(call, call.dtype(0), shape);
}

void append(TensorList &list, const Tensor &item)
{
    if (list.elementDType != DType::Unknown && item.dtype() != list.elementDType)
        fail("A sequence of {} cannot hold {}.", list.elementDType, item.dtype());
    list.elementDType = item.dtype();
    list.noteContent(item);
    list.items.append(item);
}

Tensor sequenceOf(DType dtype, std::span<const Tensor> items, int64_t capacity = -1)
{
    TensorList list;
    list.capacity = capacity;
    list.elementDType = dtype;
    for (const Tensor &item : items)
        append(list, item);
    return listTensor(std::move(list));
}

/// The position in input `index`, which may count from the end, or else `last`.
int64_t positionOf(const KernelCall &call, int index, int64_t size, int64_t last)
{
    const int64_t given = call.hasInput(index) ? call.input(index).toInt() : last;
    if (given < -size || given > last)
        fail("The position {} lies outside a sequence of {}.", given, size);
    return given < 0 ? given + size : given;
}

void evaluateInsert(KernelCall &call)
{
    TensorList list = listOf(call.input(0));
    const int64_t position = positionOf(call, 2, list.items.size(), list.items.size());
    append(list, call.input(1));
    for (int64_t index = list.items.size() - 1; index > position; --index)
        list.items.set(index, list.items[index - 1]);
    list.items.set(position, call.input(1));
    call.setOutput(0, listTensor(std::move(list)));
}

void evaluateErase(KernelCall &call)
{
    TensorList list = listOf(call.input(0));
    const int64_t last = list.items.size() - 1;
    for (int64_t index = positionOf(call, 1, last + 1, last); index < last; ++index)
        list.items.set(index, list.items[index + 1]);
    list.items.resize(last);
    call.setOutput(0, listTensor(std::move(list)));
}

void inferConcatFromSequence(InferCall &call)
{
    inferElement(call);
    const Shape element = call.output(0).shape;
    const auto axis = call.attribute<int64_t>("axis");
    if (element.hasRank())
        call.setShape(0, intOr(call.node(), "new_axis", 0) != 0
                             ? oneHotDims(element.dims(), unknownDim, axis)
                             : withDim(element.dims(), normalizeAxis(axis, element.rank()), unknownDim));
}

void evaluateConcatFromSequence(KernelCall &call)
{
    const Tensors items = listOf(call.input(0)).items.toVector();
    const auto axis = call.attribute<int64_t>("axis");
    call.setOutput(0, intOr(call.node(), "new_axis", 0) != 0 ? stack(items, axis) : concat(items, axis));
}

void inferSplitToSequence(InferCall &call)
{
    setSequenceType(call, call.dtype(0), {});
    if (!haveRanks(call, 1))
        return;
    const Dims &dims = call.shape(0).dims();
    const int axis = normalizeAxis(intOr(call.node(), "axis", 0), rankOf(dims));
    const bool drops = !call.hasInput(1) && intOr(call.node(), "keepdims", 1) == 0;
    call.output(0).elementShape =
        drops ? withoutAxis(dims, axis) : withDim(dims, axis, call.hasInput(1) ? unknownDim : 1);
}

void evaluateSplitToSequence(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const int axis = normalizeAxis(intOr(call.node(), "axis", 0), x.rank());
    if (!call.hasInput(1) && intOr(call.node(), "keepdims", 1) == 0) {
        call.setOutput(0, sequenceOf(x.dtype(), unstack(x, axis)));
        return;
    }
    Dims sizes = call.hasInput(1) ? call.input(1).toInts() : Dims{1};
    if (!call.hasInput(1) || call.input(1).rank() == 0) {
        if (sizes[0] < 1)
            fail("The size of a part must be positive, but is {}.", sizes[0]);
        AllocationLimit::check(x.dim(axis) / sizes[0], sizeof(Tensor));
        sizes = chunkSizes(x.dim(axis), sizes[0], divideRoundingUp(x.dim(axis), sizes[0]));
    }
    call.setOutput(0, sequenceOf(x.dtype(), split(x, axis, sizes)));
}

void addSequences(const Family &family)
{
    constexpr DType variant = DType::Variant;
    family.add(
        {"SequenceEmpty"}, 11, variant,
        [](InferCall &call) { setSequenceType(call, dtypeOr(call.node(), "dtype", DType::Float32), {}); },
        [](KernelCall &call) { call.setOutput(0, sequenceOf(dtypeOr(call.node(), "dtype", DType::Float32), {})); });
    family.add({"SequenceConstruct"}, 11, variant, inferConstruction, [](KernelCall &call) {
        call.setOutput(0, sequenceOf(call.input(0).dtype(), inputsOf(call, 0, call.inputCount())));
    });
    family.add(
        {"SequenceInsert"}, 11, variant,
        [](InferCall &call) {
            setSequenceType(call, call.dtype(1), joinShapes(call.type(0).elementShape, call.shape(1)));
        },
        evaluateInsert);
    family.add({"SequenceErase"}, 11, variant, [](InferCall &call) { call.output(0) = call.type(0); }, evaluateErase);
    family.add({"SequenceAt"}, 11, likeInput, inferElement, [](KernelCall &call) {
        const TensorSlots &items = listOf(call.input(0)).items;
        call.setOutput(0, items[positionOf(call, 1, items.size(), items.size() - 1)]);
    });
    family.add({"SequenceLength"}, 11, DType::Int64, inferScalar,
               [](KernelCall &call) { call.setOutput(0, Tensor::scalar(listOf(call.input(0)).items.size())); });
    family.add({"ConcatFromSequence"}, 11, likeInput, inferConcatFromSequence, evaluateConcatFromSequence);
    family.add({"SplitToSequence"}, 11, variant, inferSplitToSequence, evaluateSplitToSequence);
}

/// An optional is a list with room for one item. From opset 18, a plain value may stand for one that holds it.
Tensor contentOf(const KernelCall &call)
{
    if (!call.hasInput(0) || !call.input(0).handle() || listOf(call.input(0)).capacity != 1)
        return optionalInput(call, 0);
    const TensorSlots &items = listOf(call.input(0)).items;
    return items.size() == 0 ? Tensor() : items[0];
}

/// A type does not tell an optional from a sequence, so from opset 18 only the node that made it can.
void inferContent(InferCall &call)
{
    if (!isHandle(call.dtype(0)))
        return inferSameShape(call);
    const Node &source = *call.node().inputs[0].node;
    if (call.node().op.version() < 18 || isOnnxOp(source, "Optional") || call.type(0).elementDType == DType::Variant)
        inferElement(call);
    else
        call.output(0) = {};
}

void addOptionals(const Family &family)
{
    family.add(
        {"Optional"}, 15, DType::Variant,
        [](InferCall &call) {
            setSequenceType(call, call.hasInput(0) ? call.dtype(0) : DType::Unknown,
                            call.hasInput(0) ? call.shape(0) : Shape());
        },
        [](KernelCall &call) {
            call.setOutput(0, sequenceOf(DType::Unknown, inputsOf(call, 0, call.hasInput(0) ? 1 : 0), 1));
        });
    family.add({"OptionalHasElement"}, 15, DType::Bool, inferScalar,
               [](KernelCall &call) { call.setOutput(0, Tensor::scalar(static_cast<bool>(contentOf(call)))); });
    family.add({"OptionalGetElement"}, 15, likeInput, inferContent, [](KernelCall &call) {
        if (!contentOf(call))
            fail("The optional is empty.");
        call.setOutput(0, contentOf(call));
    });
}

} // namespace

void addControlOps(OpRegistry &ops)
{
    addRoles(ops);
    addSequences({ops, Category::Data});
    addOptionals({ops, Category::Data});
}

} // namespace switchyard::onnx_ops
