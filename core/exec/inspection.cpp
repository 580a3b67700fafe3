// What a paused Machine can tell about itself, and the words of its errors.

#include "core/exec/machine.h"

#include "core/ops/advice.h"
#include "core/ops/op_domains.h"
#include "core/ops/values/variable.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <ranges>
#include <set>

namespace switchyard {
namespace {

std::string inputText(const Tensor &tensor)
{
    if (tensor.handle())
        return tensor.handle()->summary();
    const bool showsValue = tensor && tensor.size() <= 4 && tensor.size() > 0 && !isFloat(tensor.dtype());
    return typeText(tensor.dtype(), tensor.dims()) + (showsValue ? " = " + shortened(summarize(tensor), 40) : "");
}

} // namespace

bool Machine::Frame::counts() const
{
    using enum Block::Kind;
    return block->kind != Root && block->kind != Branch && block->kind != Routine && iteration >= 0;
}

const Node *Machine::nextNode() const
{
    const Frame &frame = m_frames.back();
    return frame.next->node ? frame.next->node : frame.owner ? frame.owner->node : nullptr;
}

const Tensor &Machine::value(Value value) const
{
    static const Tensor none;
    const Slot slot = m_program->slotOf(value);
    if (slot == noSlot)
        return none;
    const Tensor &tensor = m_slots[slot];
    const auto *handle = tensor.dtype() == DType::Resource ? tensor.handleAs<ResourceHandle>() : nullptr;
    const auto *variable = handle && handle->isRef ? dynamic_cast<const Variable *>(m_resources.find(tensor)) : nullptr;
    return variable && variable->value ? variable->value : tensor;
}

Tensor Machine::contentOf(const Tensor &tensor) const
{
    const Resource *resource = m_resources.find(tensor);
    const Tensor content = resource ? resource->content() : Tensor();
    return content ? content : tensor;
}

int64_t Machine::passOf(const Node &node) const
{
    const int block = m_program->blockOfNode[node.id];
    if (block == Program::noBlock)
        return 0;
    // A While's two regions share their parameters, and the condition sees each value first.
    const bool isShared = node.isParameter() && m_program->followsCondition(block);
    return m_lastPass[isShared ? block - 1 : block];
}

bool Machine::hasRun(const Node &node) const
{
    const int64_t pass = passOf(node);
    return pass > 0 && (m_ranIn[node.id] == pass || node.isParameter() || m_program->isPreloaded(node));
}

std::vector<NodeState> Machine::nodeStates() const
{
    const std::vector<Block> &blocks = m_program->blocks;
    std::vector<NodeState> states(m_ranIn.size(), NodeState::Unneeded);
    std::vector<bool> isRunning(states.size());
    for (const Frame &frame : m_frames) {
        if (frame.owner && frame.block->kind != Block::Kind::Frame)
            isRunning[frame.owner->node->id] = true;
    }
    // Done stands for a block whose last pass is the one to show.
    std::vector<NodeState> blockStates(blocks.size(), NodeState::Done);
    const auto stateIn = [&](int block, NodeId node) {
        if (blockStates[block] != NodeState::Done)
            return blockStates[block];
        if (std::abs(m_ranIn[node]) == m_lastPass[block])
            return m_ranIn[node] > 0 ? NodeState::Done : NodeState::Dead;
        return isRunning[node] ? NodeState::Running : NodeState::Waiting;
    };
    for (size_t index = 1; index < blocks.size(); ++index) {
        const Block &block = blocks[index];
        const bool wasEntered =
            blockStates[block.parent] == NodeState::Done && m_lastPass[index] > m_lastPass[block.parent];
        if (block.kind == Block::Kind::Frame || block.kind == Block::Kind::Function) {
            if (!wasEntered)
                blockStates[index] =
                    blockStates[block.parent] == NodeState::Done ? NodeState::Waiting : blockStates[block.parent];
            continue;
        }
        const NodeState owner = stateIn(block.parent, block.region->owner->id);
        const bool awaitsCondition = block.form.condition && m_lastPass[index - 1] > m_lastPass[index];
        if (owner == NodeState::Running && awaitsCondition)
            blockStates[index] = NodeState::Waiting;
        else if (!wasEntered)
            blockStates[index] = owner == NodeState::Running || owner == NodeState::Done ? NodeState::NotTaken : owner;
    }
    for (NodeId id = 0; id < states.size(); ++id) {
        const int block = m_program->blockOfNode[id];
        if (block == Program::noBlock)
            continue;
        const Node &node = *m_program->graph->find(id);
        const bool isAlwaysThere = node.isParameter() || m_program->isPreloaded(node);
        states[id] = isAlwaysThere ? blockStates[block] : stateIn(block, id);
    }
    return states;
}

std::vector<Level> Machine::stack() const
{
    std::vector<Level> levels;
    for (const Frame &frame : m_frames | std::views::drop(1)) {
        const Block &block = *frame.block;
        const Region *region = block.kind == Block::Kind::Frame ? nullptr : block.region;
        levels.push_back({region ? region->owner : frame.owner->node, region,
                          frame.counts() ? std::optional(frame.iteration) : std::nullopt});
    }
    return levels;
}

Iterations Machine::iterations() const
{
    Iterations found;
    for (const Frame &frame : m_frames) {
        if (frame.counts())
            found.push_back(frame.iteration);
    }
    return found;
}

Iterations Machine::within() const
{
    Iterations found = iterations();
    const bool hasJustBegun = m_event.kind == Event::Kind::Iteration || m_event.kind == Event::Kind::Call;
    if (hasJustBegun && m_frames.back().counts())
        found.pop_back();
    return found;
}

void Machine::measure(Footprint &footprint) const
{
    footprint.add(sizeof(Machine) + (m_ranIn.size() + m_lastPass.size() + m_inputs.size()) * sizeof(int64_t)
                  + m_frames.size() * sizeof(Frame));
    footprint.add(m_slots);
    footprint.add(m_element);
    m_resources.measure(footprint);
    for (const Frame &frame : m_frames) {
        for (const TensorSlots &rows : frame.rows)
            rows.measure(footprint);
        if (frame.routine && footprint.addOnce(frame.routine.get(), 0))
            frame.routine->measure(footprint);
    }
}

Error Machine::explained(const Error &error) const
{
    constexpr size_t maxPlaces = 6;
    constexpr size_t maxInputs = 8;
    Diagnostic diagnostic = error.diagnostic();
    if (diagnostic.node.empty() && nextNode())
        diagnostic.node = nextNode()->name;

    std::vector<std::string> places;
    for (const Frame &frame : m_frames | std::views::reverse) {
        const Block &block = *frame.block;
        if (places.size() == maxPlaces)
            break;
        if (block.kind == Block::Kind::Routine && !iterates(*frame.owner->node))
            places.push_back(fmt::format("while '{}' drew elements", frame.owner->node->name));
        else if (block.kind == Block::Kind::Function && !frame.routine)
            places.push_back(fmt::format("for element {} of '{}'", frame.iteration, block.region->owner->name));
        else if (frame.counts())
            places.push_back(fmt::format("in iteration {} of '{}'", frame.iteration,
                                         block.kind == Block::Kind::Frame ? block.name : frame.owner->node->name));
    }
    if (!places.empty())
        diagnostic.cause += " This was " + absl::StrJoin(places, ", ") + ".";

    const Instruction &failed = *m_frames.back().next;
    if (failed.opcode == Opcode::Kernel && !failed.inputs.empty() && m_stepCount < m_stepLimit) {
        diagnostic.cause += " " + failed.node->op.name() + " was given ";
        for (size_t i = 0; i < std::min(failed.inputs.size(), maxInputs); ++i)
            diagnostic.cause +=
                (i > 0 ? ", " : "") + (failed.node->inputs[i] ? inputText(value(failed.node->inputs[i])) : "nothing");
        diagnostic.cause += failed.inputs.size() > maxInputs ? " and more." : ".";
    }
    return Error(std::move(diagnostic));
}

Error Machine::missingKernels(const Node &reached) const
{
    if (roleOf(reached) == Role::Input)
        return Error("This input lies inside a function, so it cannot be fed.", "Make it an argument of the function.");
    std::set<std::string> others;
    for (const Node *node : m_program->missing)
        others.insert(qualifiedName(node->op));
    others.erase(qualifiedName(reached.op));
    const std::vector<std::string> names(others.begin(), others.end());
    return Error(fmt::format("Switchyard cannot run the op '{}'{}.", qualifiedName(reached.op),
                             names.empty() ? "" : ", nor " + quotedList(names, names.size()) + " further on"),
                 adviceOnDomain(reached.op) + adviceToCutAfter(reached)
                     + " The debugger can also take its outputs by hand.");
}

} // namespace switchyard
