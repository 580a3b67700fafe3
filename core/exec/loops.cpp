// Every kind of structured loop, as LoopForm describes it, and the searches, which a Routine drives.

#include "core/exec/machine.h"

#include "core/ops/dialect.h"
#include "core/ops/scan_rows.h"
#include "core/tensor/fail.h"
#include "core/tensor/rearrange.h"

namespace switchyard {
namespace {

Tensor stackRows(const LoopForm &form, int output, const TensorSlots &rows)
{
    const ScanAxis along = form.axisOfStacked(output - form.carriedCount);
    if (rows.size() == 0) {
        const ValueType rowType = emptyRowType(*form.loop, output);
        Dims dims = rowType.shape.dims();
        std::ranges::replace(dims, unknownDim, 0);
        const DType dtype = rowType.dtype == DType::Unknown ? DType::Float32 : rowType.dtype;
        dims.insert(dims.begin() + math::normalizeAxis(along.axis, math::rankOf(dims) + 1), 0);
        return Tensor::zeros(dtype, dims);
    }
    Tensors all = rows.toVector();
    if (along.isReversed)
        std::ranges::reverse(all);
    return math::stack(all, along.axis);
}

/// Some exporters declare a Loop's counter and condition as vectors of one element.
Tensor shapedFor(const Node &parameter, const Tensor &scalar)
{
    return scalar.reshaped(Dims(parameter.outputs[0].shape.rank() == 1 ? 1 : 0, 1));
}

/// A plain While. Its iterations skip the general steps, which would cost a small body a fifth of its time.
bool onlyCarries(const LoopForm &form)
{
    return form.condition && !form.tripLimit && !form.nextCondition && !form.iterationParameter
           && form.scannedCount == 0;
}

} // namespace

bool Machine::startLoop(const Instruction &instruction)
{
    const int bodyIndex = instruction.firstBlock + static_cast<int>(instruction.node->regions.size()) - 1;
    const Block &body = m_program->blocks[bodyIndex];
    const LoopForm &form = body.form;
    const int64_t limit = tripLimitOf(form);
    const Tensor keepsGoing = form.firstCondition  ? read(m_program->slotOf(form.firstCondition))
                              : form.nextCondition ? Tensor::scalar(true)
                                                   : Tensor();
    for (const Carry &carry : body.carries)
        m_slots[carry.parameter] = input(instruction, form.firstInput + carry.output);
    // The body is pushed but not entered, since the loop may end before its first iteration.
    m_frames.push_back(
        {.next = body.code.data(), .block = &body, .owner = &instruction, .limit = limit, .body = bodyIndex});
    m_frames.back().rows.resize(instruction.outputCount - form.carriedCount);
    return testLoop(keepsGoing);
}

int64_t Machine::tripLimitOf(const LoopForm &form) const
{
    int64_t limit = form.tripLimit ? read(m_program->slotOf(form.tripLimit)).toInt() : INT64_MAX;
    for (int i = 0; i < form.scannedCount; ++i) {
        const Tensor &scanned = read(m_program->slotOf(form.first(form.carriedCount + i)));
        const int64_t length = scanned.dim(math::normalizeAxis(form.axisOfScanned(i).axis, scanned.rank()));
        if (i > 0 && length != limit)
            math::fail("The scan inputs differ in length: {} and {}.", limit, length);
        limit = length;
    }
    return limit;
}

/// `keepsGoing` is no tensor if the loop's body gives no condition.
bool Machine::testLoop(const Tensor &keepsGoing)
{
    const Frame &frame = m_frames.back();
    if (frame.iteration >= frame.limit || (keepsGoing && keepsGoing.toInt() == 0))
        return endLoop();
    if (!m_program->followsCondition(frame.body))
        return beginIteration(keepsGoing);
    enter(frame.body - 1);
    return false;
}

bool Machine::endCondition()
{
    const Frame &frame = m_frames.back();
    const Tensor &predicate = result(*frame.block, 0);
    const bool isPlain = predicate.dtype() == DType::Bool && predicate.rank() == 0;
    if (!(isPlain ? predicate.values<bool>()[0] : frame.owner->op->dialect->isTrue(predicate)))
        return endLoop();
    if (!onlyCarries(m_program->blocks[frame.body].form))
        return beginIteration({});
    enter(frame.body);
    return emitForLoop(Event::Kind::Iteration, frame.owner->node, frame.iteration, frame.body);
}

bool Machine::beginIteration(const Tensor &keepsGoing)
{
    const Frame &frame = m_frames.back();
    const Block &body = m_program->blocks[frame.body];
    const LoopForm &form = body.form;
    if (const Node *parameter = form.iterationParameter)
        m_slots[m_program->slotOf(parameter->output())] = shapedFor(*parameter, Tensor::scalar(frame.iteration));
    if (const Node *parameter = form.conditionParameter)
        m_slots[m_program->slotOf(parameter->output())] = shapedFor(*parameter, keepsGoing);
    for (int i = 0, index = form.carriedCount; i < form.scannedCount; ++i, ++index) {
        const Tensor &scanned = input(*frame.owner, form.firstInput + index);
        const ScanAxis along = form.axisOfScanned(i);
        const int axis = math::normalizeAxis(along.axis, scanned.rank());
        const int64_t row = along.isReversed ? frame.limit - 1 - frame.iteration : frame.iteration;
        m_slots[body.parameters[form.firstParameter + index]] =
            math::sliceAxis(scanned, axis, row, 1).reshaped(math::withoutAxis(scanned.dims(), axis));
    }
    enter(frame.body);
    return emitForLoop(Event::Kind::Iteration, frame.owner->node, frame.iteration, frame.body);
}

bool Machine::endBody()
{
    Frame &frame = m_frames.back();
    const Block &body = *frame.block;
    if (onlyCarries(body.form) && frame.rows.empty()) {
        carryResults();
        ++frame.iteration;
        enter(frame.body - 1);
        return false;
    }
    for (int i = 0, index = body.form.firstResult + body.form.carriedCount; i < std::ssize(frame.rows); ++i, ++index) {
        if (body.results[index] != noSlot)
            frame.rows[i].append(result(body, index));
    }
    const Tensor keepsGoing = body.form.nextCondition ? result(body, 0) : Tensor();
    carryResults();
    ++frame.iteration;
    return testLoop(keepsGoing);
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
    m_eventBlock = frame.body;
    const Block &body = m_program->blocks[frame.body];
    for (const Carry &carry : body.carries)
        m_slots[loop.firstOutput + carry.output] = m_slots[carry.parameter];
    for (int output = body.form.carriedCount; const TensorSlots &rows : frame.rows) {
        if (body.results[body.form.firstResult + output] != noSlot)
            m_slots[loop.firstOutput + output] = stackRows(body.form, output, rows);
        ++output;
    }
    const int64_t count = frame.iteration;
    m_frames.pop_back();
    return complete(Event::Kind::LoopEnd, count);
}

bool Machine::followSearch(Request request)
{
    Frame &frame = m_frames.back();
    const Instruction &search = *frame.owner;
    m_beams = std::move(request.beams);
    if (request.kind == Request::Kind::Return) {
        SWITCHYARD_ASSERT(std::ssize(request.values) == search.outputCount);
        std::ranges::move(request.values, m_slots.begin() + search.firstOutput);
        m_frames.pop_back();
        m_eventBlock = 0;
        m_event.ending = request.ending;
        return complete(Event::Kind::LoopEnd, request.index);
    }
    const int index = m_program->blockOfFunction.at(request.function);
    const std::vector<Slot> &parameters = m_program->blocks[index].parameters;
    SWITCHYARD_ASSERT(request.values.size() == parameters.size());
    for (size_t i = 0; i < parameters.size(); ++i)
        m_slots[parameters[i]] = std::move(request.values[i]);
    const bool isIteration = request.kind == Request::Kind::Iteration;
    frame.iteration = isIteration ? request.index : -1;
    enter(index);
    return emitForLoop(isIteration ? Event::Kind::Iteration : Event::Kind::Call, search.node, request.index, index);
}

} // namespace switchyard
