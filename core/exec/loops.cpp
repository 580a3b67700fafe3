// TensorFlow's While, and ONNX's Loop and Scan.

#include "core/exec/machine.h"

#include "core/ops/control_flow.h"
#include "core/ops/scan_rows.h"
#include "core/tensor/fail.h"
#include "core/tensor/rearrange.h"

namespace switchyard {
namespace {

int bodyOf(const Instruction &loop)
{
    return loop.firstBlock + (loop.opcode == Opcode::While ? 1 : 0);
}

/// One of a Scan's attributes that have an entry for each scan input or output, and default to zeros.
int64_t scanSetting(const Node &loop, std::string_view name, size_t index)
{
    const Ints *settings = loop.findAttribute(name) ? &loop.attribute<Ints>(name) : nullptr;
    return settings && index < settings->size() ? (*settings)[index] : 0;
}

Tensor scanOutput(const Node &loop, size_t index, const TensorSlots &rows, int output)
{
    const int64_t axis = scanSetting(loop, "scan_output_axes", index);
    if (rows.size() == 0) {
        const ValueType rowType = emptyRowType(loop, output);
        Dims dims = rowType.shape.dims();
        std::ranges::replace(dims, unknownDim, 0);
        const DType dtype = rowType.dtype == DType::Unknown ? DType::Float32 : rowType.dtype;
        dims.insert(dims.begin() + math::normalizeAxis(axis, math::rankOf(dims) + 1), 0);
        return Tensor::zeros(dtype, dims);
    }
    Tensors all = rows.toVector();
    if (scanSetting(loop, "scan_output_directions", index) != 0)
        std::ranges::reverse(all);
    return math::stack(all, axis);
}

/// Some exporters declare a Loop's counter and condition as vectors of one element.
Tensor shapedFor(const Node &parameter, const Tensor &scalar)
{
    return scalar.reshaped(Dims(parameter.outputs[0].shape.rank() == 1 ? 1 : 0, 1));
}

} // namespace

void Machine::startLoop(const Instruction &instruction)
{
    const LoopForm form = loopForm(*instruction.node);
    for (const Carry &carry : m_program->blocks[bodyOf(instruction)].carries)
        m_slots[carry.parameter] = input(instruction, form.firstInput + carry.output);
    push(instruction, instruction.firstBlock);
    m_frames.back().rows.resize(instruction.outputCount - form.carriedCount);
}

void Machine::carryResults()
{
    const Block &body = *m_frames.back().block;
    if (body.swapsParameters) {
        for (const Carry &carry : body.carries)
            m_swapped.push_back(result(body, carry.result));
        for (size_t i = 0; i < m_swapped.size(); ++i)
            m_slots[body.carries[i].parameter] = std::move(m_swapped[i]);
        m_swapped.clear();
        return;
    }
    for (const Carry &carry : body.carries) {
        if (carry.parameter != body.results[carry.result])
            m_slots[carry.parameter] = result(body, carry.result);
    }
}

bool Machine::endLoop()
{
    const Frame &frame = m_frames.back();
    const Instruction &loop = *frame.owner;
    m_eventBlock = bodyOf(loop);
    const Block &body = m_program->blocks[m_eventBlock];
    for (const Carry &carry : body.carries)
        m_slots[loop.firstOutput + carry.output] = m_slots[carry.parameter];
    for (size_t i = 0; i < frame.rows.size(); ++i) {
        const size_t output = loop.outputCount - frame.rows.size() + i;
        m_slots[loop.firstOutput + output] = scanOutput(*loop.node, i, frame.rows[i], static_cast<int>(output));
    }
    const int64_t count = frame.iteration;
    m_frames.pop_back();
    return complete(Event::Kind::LoopEnd, count);
}

bool Machine::endCondition()
{
    const Frame &frame = m_frames.back();
    if (!isTrue(result(*frame.block, 0)))
        return endLoop();
    const int body = frame.owner->firstBlock + 1;
    enter(body);
    return emitForLoop(Event::Kind::Iteration, frame.owner->node, frame.iteration, body);
}

bool Machine::endWhileBody()
{
    Frame &frame = m_frames.back();
    carryResults();
    ++frame.iteration;
    enter(frame.owner->firstBlock);
    return false;
}

bool Machine::startOnnxLoop(const Instruction &instruction)
{
    const int64_t limit = instruction.inputs[0] == noSlot ? INT64_MAX : input(instruction, 0).toInt();
    const Tensor condition = instruction.inputs[1] == noSlot ? Tensor::scalar(true) : input(instruction, 1);
    const int64_t lastPass = m_lastPass[instruction.firstBlock];
    startLoop(instruction);
    m_lastPass[instruction.firstBlock] = lastPass; // The body may never run.
    m_frames.back().limit = limit;
    return continueOnnxLoop(condition);
}

bool Machine::continueOnnxLoop(const Tensor &condition)
{
    const Frame &frame = m_frames.back();
    const Block &body = *frame.block;
    if (frame.iteration >= frame.limit || condition.toInt() == 0)
        return endLoop();
    m_slots[body.parameters[0]] = shapedFor(*body.region->parameters[0], Tensor::scalar(frame.iteration));
    m_slots[body.parameters[1]] = shapedFor(*body.region->parameters[1], condition);
    enter(frame.owner->firstBlock);
    return emitForLoop(Event::Kind::Iteration, frame.owner->node, frame.iteration, frame.owner->firstBlock);
}

bool Machine::startScan(const Instruction &instruction)
{
    const Block &body = m_program->blocks[instruction.firstBlock];
    const size_t first = loopForm(*instruction.node).carriedCount;
    if (first == instruction.inputs.size() || body.parameters.size() != instruction.inputs.size())
        throw Error("A Scan needs at least one scan input, and a parameter of its body for each input.");
    int64_t length = 0;
    for (size_t i = first; i < instruction.inputs.size(); ++i) {
        const Tensor &scanned = input(instruction, static_cast<int>(i));
        const int64_t axis = scanSetting(*instruction.node, "scan_input_axes", i - first);
        const int64_t own = scanned.dim(math::normalizeAxis(axis, scanned.rank()));
        if (i > first && own != length)
            math::fail("The scan inputs differ in length: {} and {}.", length, own);
        length = own;
    }
    startLoop(instruction);
    m_frames.back().limit = length;
    return continueScan();
}

bool Machine::continueScan()
{
    const Frame &frame = m_frames.back();
    const Instruction &scan = *frame.owner;
    if (frame.iteration == frame.limit)
        return endLoop();
    const size_t first = scan.outputCount - frame.rows.size();
    for (size_t i = first; i < scan.inputs.size(); ++i) {
        const Tensor &scanned = input(scan, static_cast<int>(i));
        const int axis = math::normalizeAxis(scanSetting(*scan.node, "scan_input_axes", i - first), scanned.rank());
        const bool backwards = scanSetting(*scan.node, "scan_input_directions", i - first) != 0;
        const int64_t row = backwards ? frame.limit - 1 - frame.iteration : frame.iteration;
        m_slots[frame.block->parameters[i]] =
            math::sliceAxis(scanned, axis, row, 1).reshaped(math::withoutAxis(scanned.dims(), axis));
    }
    enter(scan.firstBlock);
    return emitForLoop(Event::Kind::Iteration, scan.node, frame.iteration, scan.firstBlock);
}

bool Machine::endOnnxBody()
{
    Frame &frame = m_frames.back();
    const Block &body = *frame.block;
    const bool isScan = body.kind == Block::Kind::ScanBody;
    const size_t firstRow = (isScan ? 0 : 1) + frame.owner->outputCount - frame.rows.size();
    for (size_t i = 0; i < frame.rows.size(); ++i)
        frame.rows[i].append(result(body, static_cast<int>(firstRow + i)));
    const Tensor condition = isScan ? Tensor() : result(body, 0);
    carryResults();
    ++frame.iteration;
    return isScan ? continueScan() : continueOnnxLoop(condition);
}

} // namespace switchyard
