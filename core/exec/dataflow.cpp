// TensorFlow's rules for Switch, Merge and frames. A dead value is a slot that holds no tensor.

#include "core/exec/machine.h"

#include "core/tensor/tensor_text.h"

#include <utility>

namespace switchyard {
namespace {

bool scalarPredicate(const Tensor &predicate)
{
    if (predicate.dtype() != DType::Bool || predicate.rank() != 0)
        throw Error("The predicate must be a scalar boolean, but is " + typeText(predicate.dtype(), predicate.dims())
                        + ".",
                    "Reduce it to one value first.");
    return predicate.values<bool>()[0];
}

} // namespace

bool Machine::isDead(const Instruction &instruction) const
{
    const auto isEmpty = [this](Slot slot) { return slot != noSlot && !m_slots[slot]; };
    return std::ranges::any_of(instruction.inputs, isEmpty) || std::ranges::any_of(instruction.guardSlots, isEmpty)
           || std::ranges::any_of(instruction.guardNodes, [this](NodeId control) { return m_ranIn[control] <= 0; });
}

bool Machine::skipDead(const Instruction &instruction)
{
    Frame &frame = m_frames.back();
    int64_t &ranIn = m_ranIn[instruction.node->id];
    ++frame.next;
    // An Exit keeps what an earlier iteration gave it.
    if (instruction.op->role == Role::Exit && ranIn > frame.serialAtStart)
        return false;
    ranIn = -frame.serial;
    for (int i = 0; i < instruction.outputCount; ++i) {
        if (Tensor &output = m_slots[instruction.firstOutput + i])
            output = {};
    }
    return false;
}

bool Machine::runSwitch(const Instruction &instruction)
{
    const Tensor &selector = input(instruction, 1);
    int64_t live = instruction.op->role == Role::Switch ? scalarPredicate(selector) : selector.toInt();
    if (live < 0 || live >= instruction.outputCount)
        live = instruction.outputCount - 1;
    for (int i = 0; i < instruction.outputCount; ++i) {
        Tensor &output = m_slots[instruction.firstOutput + i];
        if (i == live)
            output = input(instruction, 0);
        else if (output)
            output = {};
    }
    return complete(Event::Kind::Evaluated, live);
}

bool Machine::runMerge(const Instruction &instruction)
{
    for (int i = 0; i < std::ssize(instruction.inputs); ++i) {
        if (m_slots[instruction.inputs[i]]) {
            m_slots[instruction.firstOutput] = input(instruction, i);
            m_slots[instruction.firstOutput + 1] = Tensor::scalar<int32_t>(i);
            return complete(Event::Kind::Evaluated, i);
        }
    }
    return skipDead(instruction);
}

bool Machine::runLoopCond(const Instruction &instruction)
{
    const Frame &frame = m_frames.back();
    const bool goesOn = scalarPredicate(input(instruction, 0));
    m_slots[instruction.firstOutput] = input(instruction, 0);
    if (!goesOn || frame.block->anchor != instruction.node)
        return complete();
    m_eventBlock = frame.owner->firstBlock;
    return complete(Event::Kind::Iteration, frame.iteration);
}

bool Machine::startFrame(const Instruction &instruction)
{
    const int64_t serial = m_serial;
    push(instruction, instruction.firstBlock);
    Frame &frame = m_frames.back();
    frame.serialAtStart = serial;
    frame.isLive = std::ranges::any_of(frame.block->firstValues, [this](Slot slot) { return bool(m_slots[slot]); });
    return beginFrameIteration();
}

/// A frame with no LoopCond has nothing else to announce its iterations.
bool Machine::beginFrameIteration()
{
    const Frame &frame = m_frames.back();
    return frame.isLive && roleOf(*frame.block->anchor) != Role::LoopCond
           && emitForLoop(Event::Kind::Iteration, frame.block->anchor, frame.iteration, frame.owner->firstBlock);
}

bool Machine::endFrameIteration()
{
    Frame &frame = m_frames.back();
    const Block &block = *frame.block;
    const int blockIndex = frame.owner->firstBlock;
    for (const auto &[from, to] : block.backEdges)
        m_slots[to] = m_slots[from];
    if (std::exchange(frame.goesOn, false)) {
        if (frame.iteration++ == 0) {
            for (const Slot slot : block.firstValues)
                m_slots[slot] = {};
        }
        enter(blockIndex);
        return beginFrameIteration();
    }
    const bool hasLoopCond = roleOf(*block.anchor) == Role::LoopCond;
    const bool hasRun = hasLoopCond ? m_ranIn[block.anchor->id] > 0 || frame.iteration > 0 : frame.isLive;
    const int64_t count = frame.iteration + (hasLoopCond ? 0 : 1);
    m_frames.pop_back();
    ++m_frames.back().next;
    return hasRun && emitForLoop(Event::Kind::LoopEnd, block.anchor, count, blockIndex);
}

} // namespace switchyard
