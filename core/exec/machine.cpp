// The machine runs a Program, in which each value has a slot and each region or frame is a block of instructions.
// `i = x; while i < 3: i = i + 1` is planned as three blocks:
//
//     root:  Load x; Loop; End          condition:  Kernel Less; End          body:  Kernel Add; End
//
// A stack holds the next instruction of each block under way. Loop pushes the condition. Its End enters the body or
// pops, and the body's End copies the results to the parameters' slots and enters the condition again. step() runs
// instructions until one makes an Event. With x = 2, those are:
//
//     Evaluated x, Evaluated Less, Iteration 0, Evaluated Add, Evaluated Less, LoopEnd 1, Finished

#include "core/exec/machine.h"

#include "core/ops/advice.h"
#include "core/ops/control_flow.h"
#include "core/ops/kernel_call.h"
#include "core/ops/values/dataset.h"
#include "core/ops/values/random_bits.h"
#include "core/ops/values/variable.h"
#include "core/support/context.h"
#include "core/support/inability.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <utility>

namespace switchyard {
namespace {

/// Where a run stands while a routine is between two requests.
const Block &routineBlock()
{
    static const Block block = {.kind = Block::Kind::Routine, .code = {Instruction()}};
    return block;
}

} // namespace

Machine::Machine(std::shared_ptr<const Program> program, bool keepsValues)
    : m_program(std::move(program)), m_keepsValues(keepsValues), m_slots(m_program->initialValues),
      m_ranIn(m_program->blockOfNode.size()), m_lastPass(m_program->blocks.size()), m_frames(1),
      m_stepLimit(m_program->options.maxSteps > 0 ? m_program->options.maxSteps : INT64_MAX)
{
    enter(0);
}

bool Machine::step()
{
    if (m_event.kind == Event::Kind::Finished)
        return false;
    try {
        if (m_stepCount >= m_stepLimit && nextNode())
            throw Error("The run was stopped here after " + counted(m_stepCount, "step") + ".",
                        Remedy("If it is not an endless loop, raise {}.", Setting::MaxSteps));
        while (!advance()) {
        }
    } catch (const Inability &error) {
        Diagnostic diagnostic = explained(error).diagnostic();
        if (diagnostic.remedy.empty() && nextNode())
            diagnostic.remedy = adviceToCutAfter(*nextNode());
        throw Inability(std::move(diagnostic));
    } catch (const Error &error) {
        throw explained(error);
    } catch (const std::bad_alloc &) {
        throw Inability(explained(Error("There is not enough memory.", "Try smaller inputs.")).diagnostic());
    }
    return m_event.kind != Event::Kind::Finished;
}

inline std::span<const Tensor *const> Machine::gatherInputs(const Instruction &instruction)
{
    const size_t count = instruction.inputs.size();
    if (m_inputs.size() < count)
        m_inputs.resize(count);
    for (size_t i = 0; i < count; ++i)
        m_inputs[i] = instruction.inputs[i] == noSlot ? nullptr : &input(instruction, static_cast<int>(i));
    return {m_inputs.data(), count};
}

inline void Machine::noteLastUses(const Instruction &instruction)
{
    if (!m_keepsValues && !instruction.lastUses.empty())
        m_spent = &instruction;
}

inline void Machine::releaseSpentValues()
{
    constexpr int64_t smallestReleased = 256;
    for (const Slot slot : std::exchange(m_spent, nullptr)->lastUses) {
        if (m_slots[slot].size() >= smallestReleased)
            m_slots[slot] = {};
    }
}

inline bool Machine::advance()
{
    if (m_spent)
        releaseSpentValues();
    const Instruction &instruction = *m_frames.back().next;
    if (instruction.isGuarded && isDead(instruction))
        return skipDead(instruction);
    switch (instruction.opcode) {
    case Opcode::Kernel: {
        const std::span outputs(m_slots.data() + instruction.firstOutput, instruction.outputCount);
        KernelCall call(*instruction.node, gatherInputs(instruction), outputs, this);
        instruction.op->evaluate(call);
        noteLastUses(instruction);
        return complete();
    }
    case Opcode::Missing:
        throw missingKernels(*instruction.node);
    case Opcode::Load:
        m_slots[instruction.firstOutput] = *instruction.value;
        if (instruction.op->role == Role::Input)
            return complete();
        m_ranIn[(m_frames.back().next++)->node->id] = m_frames.back().serial;
        return false;
    case Opcode::NextIteration:
        m_frames.back().goesOn = true;
        [[fallthrough]];
    case Opcode::Copy:
        for (int i = 0; i < instruction.outputCount; ++i)
            m_slots[instruction.firstOutput + i] = input(instruction, i);
        noteLastUses(instruction);
        return complete();
    case Opcode::Switch:
        return runSwitch(instruction);
    case Opcode::Merge:
        return runMerge(instruction);
    case Opcode::LoopCond:
        return runLoopCond(instruction);
    case Opcode::Frame:
        return startFrame(instruction);
    case Opcode::Branch:
        return startBranch(instruction);
    case Opcode::Loop:
        return startLoop(instruction);
    case Opcode::Routine:
    case Opcode::Draw:
        return startRoutine(instruction);
    case Opcode::End:
        break;
    }
    return endBlock();
}

bool Machine::endBlock()
{
    const Block &block = *m_frames.back().block;
    switch (block.kind) {
    case Block::Kind::Branch:
        return endBranch();
    case Block::Kind::Condition:
        return endCondition();
    case Block::Kind::Body:
        return endBody();
    case Block::Kind::Function:
        return endFunction();
    case Block::Kind::Frame:
        return endFrameIteration();
    case Block::Kind::Routine:
        return resumeRoutine({});
    case Block::Kind::Root:
        break;
    }
    results(); // A dead one is an error.
    return emit(Event::Kind::Finished, nullptr);
}

void Machine::supplyOutputs(const Tensors &outputs)
{
    const Instruction &instruction = *m_frames.back().next;
    SWITCHYARD_ASSERT(instruction.op && std::ssize(outputs) == instruction.outputCount);
    std::ranges::copy(outputs, m_slots.begin() + instruction.firstOutput);
    complete();
}

const Tensor &Machine::readRef(const Tensor &handle) const
{
    const auto *named = handle.handleAs<ResourceHandle>();
    return named && named->isRef ? valueOfVariable(m_resources, handle) : handle;
}

void Machine::failDeadResult(const Block &block, int index)
{
    throw Error({.node = block.region->results[index].node->name,
                 .cause = "It has no value, since it lies in a branch that was not taken.",
                 .remedy = "Ask for the Merge that follows it, or change the inputs so that the branch runs."});
}

Tensors Machine::results() const
{
    const Block &root = m_program->blocks.front();
    Tensors tensors;
    for (int i = 0; i < std::ssize(root.results); ++i)
        tensors.push_back(result(root, i));
    return tensors;
}

void Machine::push(const Instruction &owner, int block)
{
    m_frames.emplace_back().owner = &owner;
    enter(block);
}

bool Machine::startBranch(const Instruction &instruction)
{
    const bool isCall = instruction.op->role == Role::Call;
    const int chosen = isCall ? 0 : chosenBranch(*instruction.node, input(instruction, 0));
    push(instruction, instruction.firstBlock + chosen);
    return emit(isCall ? Event::Kind::Call : Event::Kind::Branch, instruction.node, chosen);
}

bool Machine::endBranch()
{
    const Frame &frame = m_frames.back();
    for (int i = 0; i < frame.owner->outputCount; ++i) {
        if (frame.block->results[i] != noSlot)
            m_slots[frame.owner->firstOutput + i] = result(*frame.block, i);
    }
    m_frames.pop_back();
    return complete();
}

bool Machine::startRoutine(const Instruction &instruction)
{
    std::unique_ptr<Routine> routine;
    if (instruction.opcode == Opcode::Routine) {
        KernelCall call(*instruction.node, gatherInputs(instruction), {}, this);
        routine = instruction.op->start(call);
    } else if (input(instruction, 0).handleAs<Dataset>()) {
        routine = drawDataset(input(instruction, 0), m_program->options.maxElements);
    } else {
        m_slots[instruction.firstOutput] = input(instruction, 0);
        ++m_frames.back().next;
        return false;
    }
    m_frames.push_back({.next = routineBlock().code.data(),
                        .block = &routineBlock(),
                        .owner = &instruction,
                        .routine = std::move(routine)});
    return false;
}

bool Machine::resumeRoutine(Tensors returned)
{
    Frame &frame = m_frames.back();
    if (frame.routine.use_count() > 1)
        frame.routine = frame.routine->clone();
    Request request = frame.routine->resume(*this, std::move(returned));
    if (iterates(*frame.owner->node))
        return followSearch(std::move(request));
    if (request.kind == Request::Kind::Call)
        return callFunction(std::move(request));
    if (request.kind != Request::Kind::Return) {
        m_element = std::move(request.values);
        m_event.kept = request.kept;
        m_event.ending = request.ending;
        const bool isElement = request.kind == Request::Kind::Element;
        return emit(isElement ? Event::Kind::Element : Event::Kind::StreamEnd, request.node, request.index);
    }
    const Instruction &owner = *frame.owner;
    if (std::ssize(request.values) != owner.outputCount)
        throw Error("It has " + counted(owner.outputCount, "output") + ", but came to "
                    + counted(std::ssize(request.values), "value") + ".");
    std::ranges::move(request.values, m_slots.begin() + owner.firstOutput);
    m_frames.pop_back();
    if (owner.opcode == Opcode::Routine)
        return complete();
    ++m_frames.back().next;
    return false;
}

bool Machine::callFunction(Request request)
{
    const Node &caller = *request.function->owner;
    const int index = m_program->blockOfFunction.at(request.function);
    const Block &block = m_program->blocks[index];
    if (request.values.size() != block.parameters.size())
        throw Error({.node = caller.name,
                     .cause = "Its function takes " + counted(std::ssize(block.parameters), "argument")
                              + ", but is given " + std::to_string(request.values.size()) + "."});
    if (std::ranges::any_of(m_frames, [&block](const Frame &frame) { return frame.block == &block; }))
        throw Error({.node = caller.name, .cause = "Its function is called from inside itself."});
    for (size_t i = 0; i < block.parameters.size(); ++i)
        m_slots[block.parameters[i]] = std::move(request.values[i]);
    push(*m_frames.back().owner, index);
    m_frames.back().iteration = request.index;
    return emit(Event::Kind::Call, &caller, request.index);
}

bool Machine::endFunction()
{
    const Block &block = *m_frames.back().block;
    Tensors returned;
    for (int i = 0; i < std::ssize(block.results); ++i)
        returned.push_back(result(block, i));
    // A search runs its subgraphs in its own frame.
    if (!m_frames.back().routine)
        m_frames.pop_back();
    return resumeRoutine(std::move(returned));
}

uint64_t Machine::randomKey(const Node &node) const
{
    const RunOptions &options = m_program->options;
    const NodeId origin = node.origins.empty() ? node.id : node.origins.front();
    const auto renamed = options.randomOrigins.find(node.id);
    uint64_t key = mixKey(options.seed, renamed == options.randomOrigins.end() ? origin : renamed->second);
    // A copy draws as its original did in those trips. A loop that was kept has the trips that lie outside of it.
    std::vector<size_t> tripsOutside;
    for (const Node *owner = node.parent->owner; owner && !node.trips.empty(); owner = owner->parent->owner) {
        if (iterates(*owner))
            tripsOutside.push_back(std::min(owner->trips.size(), node.trips.size()));
    }
    size_t mixed = 0;
    const auto mixTripsUpTo = [&](size_t end) {
        while (mixed < end)
            key = mixKey(key, node.trips[mixed++].iteration);
    };
    for (const int64_t iteration : iterations()) {
        if (!tripsOutside.empty())
            mixTripsUpTo(takeLast(tripsOutside));
        key = mixKey(key, iteration);
    }
    mixTripsUpTo(node.trips.size());
    return key;
}

void Machine::print(const std::string &line) const
{
    if (m_program->options.print)
        m_program->options.print(line);
}

Tensors runGraph(const Graph &graph, const Feeds &feeds, const RunOptions &options)
{
    Machine machine(planRun(graph, feeds, options), false);
    const Context &context = currentContext();
    while (machine.step())
        throwIfStopped(context);
    return machine.results();
}

} // namespace switchyard
