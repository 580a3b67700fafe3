#include "core/exec/program.h"

#include "core/analysis/liveness.h"
#include "core/exec/frame_plan.h"
#include "core/graph/input_conditions.h"
#include "core/graph/op_signature.h"
#include "core/support/failure.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

void requireFeeds(const std::vector<const GraphInput *> &unfed)
{
    constexpr size_t maxListed = 12;
    if (unfed.empty())
        return;
    std::string list;
    for (size_t i = 0; i < std::min(unfed.size(), maxListed); ++i) {
        const ValueType &type = unfed[i]->node->outputs[0];
        list += fmt::format("{}'{}', which wants {}{}", i > 0 ? "; " : "", unfed[i]->name,
                            type.shape.rank() == 0 ? "a scalar " : "", typeText(type.dtype, type.shape));
    }
    if (unfed.size() > maxListed)
        list += fmt::format("; and {} more", unfed.size() - maxListed);
    throw Error(
        {.node = unfed.front()->node->name,
         .cause = fmt::format("No value was given for the input{} {}.", unfed.size() > 1 ? "s" : "", list),
         .remedy = Remedy("Give it with {}, or in a feed file.", {Setting::Feed, {unfed.front()->name}, "VALUE"})});
}

Opcode opcodeOf(const Node &node)
{
    const Op &op = opOf(node);
    switch (op.role) {
    case Role::Input:
        return node.inputs.empty() ? Opcode::Missing : Opcode::Copy;
    case Role::Constant:
        return constantOf(node) ? Opcode::Load : op.evaluate ? Opcode::Kernel : Opcode::Missing;
    case Role::Identity:
    case Role::NoOp:
    case Role::Enter:
    case Role::Exit:
    case Role::ControlTrigger:
        return Opcode::Copy;
    case Role::Switch:
    case Role::SwitchN:
        return Opcode::Switch;
    case Role::Merge:
        return Opcode::Merge;
    case Role::NextIteration:
        return Opcode::NextIteration;
    case Role::LoopCond:
        return Opcode::LoopCond;
    case Role::If:
    case Role::Case:
    case Role::Call:
        return Opcode::Branch;
    case Role::Loop:
        return Opcode::Loop;
    default:
        return op.start ? Opcode::Routine : op.evaluate ? Opcode::Kernel : Opcode::Missing;
    }
}

/// A kernel checks its own inputs, and the verifier a loop's. The machine trusts all others to be there.
void requireInputs(const Instruction &instruction)
{
    const Opcode opcode = instruction.opcode;
    if (opcode == Opcode::Kernel || opcode == Opcode::Missing || opcode == Opcode::Routine || opcode == Opcode::Loop)
        return;
    const bool hasTooFew = opcode == Opcode::Copy && std::ssize(instruction.inputs) < instruction.outputCount;
    if (hasTooFew || !std::ranges::all_of(instruction.node->inputs, [](Value input) { return bool(input); }))
        throw Error(
            {.node = instruction.node->name, .cause = "An input is missing.", .remedy = "The graph is malformed."});
}

Block::Kind kindOf(const Region &region)
{
    const Role role = roleOf(*region.owner);
    if (role == Role::Loop)
        return region.kind == RegionKind::Condition ? Block::Kind::Condition : Block::Kind::Body;
    return isConditional(role) || role == Role::Call ? Block::Kind::Branch : Block::Kind::Function;
}

int leadingRefInputs(const Node &node)
{
    if (!node.signature || node.signature->inputs.empty() || !node.signature->inputs.front().isRef)
        return 0;
    return node.signature->inputs.front().isList() ? static_cast<int>(node.inputs.size()) : 1;
}

class Planner {
public:
    explicit Planner(Program &program) : m_program(program), m_graph(*program.graph), m_needs(m_graph, program.feeds) {}

    void plan()
    {
        requireFeeds(m_needs.unfedInputs());
        collectGivenValues();
        m_program.firstSlotOfNode.assign(m_graph.idLimit(), noSlot);
        m_program.blockOfNode.assign(m_graph.idLimit(), Program::noBlock);
        m_program.blocks.push_back({.region = &m_graph.root()});
        for (int block = 0; block < std::ssize(m_program.blocks); ++block) {
            if (m_program.blocks[block].kind != Block::Kind::Frame)
                planRegion(block);
        }
        drawDatasets(m_program.blocks.front());
        markLastUses();
        for (Block &block : m_program.blocks)
            block.code.emplace_back();
    }

private:
    void collectGivenValues()
    {
        for (const GraphInput &input : m_graph.inputs) {
            const auto fed = m_program.feeds.find(input.name);
            if (input.pinned) {
                m_given[input.node] = &input.pinned;
            } else if (fed != m_program.feeds.end() && m_needs.isLive(*input.node)) {
                fed->second = namingNode(input.name, [&] { return fitTensor(fed->second, input.node->outputs[0]); });
                m_given[input.node] = &fed->second;
            }
        }
    }

    Slot addSlots(int count)
    {
        const auto first = static_cast<Slot>(m_program.initialValues.size());
        m_program.initialValues.resize(first + count);
        return first;
    }

    /// The slot that a value's users read. A NextIteration has a second one, for the previous iteration's value.
    Slot sourceSlot(Value value) const
    {
        return m_program.slotOf(value) + (value && roleOf(*value.node) == Role::NextIteration ? 1 : 0);
    }

    void planRegion(int block)
    {
        const Region &region = *m_program.blocks[block].region;
        planParameters(block);
        std::vector<const Node *> nodes;
        for (const Node *node : region.nodes) {
            if (!m_needs.isLive(*node))
                continue;
            nodes.push_back(node);
            const int extra = roleOf(*node) == Role::NextIteration ? 1 : 0;
            m_program.firstSlotOfNode[node->id] = addSlots(node->outputCount() + extra);
        }
        if (m_needs.isDataflow(region) && !nodes.empty()) {
            planDataflow(block, nodes);
        } else {
            m_program.blocks[block].code.reserve(nodes.size() + 1);
            for (const Node *node : nodes)
                planNode(block, *node, false);
        }
        planResults(m_program.blocks[block]);
    }

    void planParameters(int index)
    {
        Block &block = m_program.blocks[index];
        const std::vector<Node *> &parameters = block.region->parameters;
        for (size_t i = 0; i < parameters.size(); ++i) {
            // A While's body reads the very slots that its condition does.
            const bool isShared = m_program.followsCondition(index);
            block.parameters.push_back(isShared ? m_program.blocks[index - 1].parameters[i] : addSlots(1));
            m_program.firstSlotOfNode[parameters[i]->id] = block.parameters.back();
            if (isNeeded(*parameters[i], static_cast<int>(i)))
                m_program.blockOfNode[parameters[i]->id] = index;
            if (meaningOf(*block.region->owner) == Meaning::Generate)
                block.carried.push_back(parameters[i]->output());
        }
    }

    bool isNeeded(const Node &parameter, int index) const
    {
        const Node &owner = *parameter.parent->owner;
        const LoopForm form = loopForm(owner);
        index -= form.firstParameter;
        return index < 0 || index >= form.carriedCount || m_needs.isLive(owner.output(index));
    }

    void planResults(Block &block) const
    {
        const Region &region = *block.region;
        const LoopForm &form = block.form;
        for (int i = 0; i < std::ssize(region.results); ++i) {
            const int output = block.kind == Block::Kind::Branch || form.loop ? i - form.firstResult : -1;
            const bool isNeeded =
                output < 0 || output >= region.owner->outputCount() || m_needs.isLive(region.owner->output(output));
            block.results.push_back(isNeeded ? m_program.slotOf(region.results[i]) : noSlot);
        }
        for (int i = 0; i < form.carriedCount; ++i) {
            if (!m_needs.isLive(region.owner->output(i)))
                continue;
            block.carries.push_back({i, form.firstResult + i, block.parameters[form.firstParameter + i]});
            const Node *parameter = form.parameter(i).node;
            const Node *result = form.next(i).node;
            block.carried.push_back(parameter->output());
            block.swapsParameters |= result != parameter && result->isParameter() && result->parent == &region;
        }
    }

    void planDataflow(int regionBlock, std::span<const Node *const> nodes)
    {
        const std::vector<FramePlan> frames = planFrames(nodes, m_needs.captures());
        std::vector<int> blockOfFrame(frames.size(), regionBlock);
        for (size_t frame = 0; frame < frames.size(); ++frame) {
            const int block = blockOfFrame[frame];
            for (const FramePlan::Step &step : frames[frame].steps) {
                if (step.node)
                    planNode(block, *step.node, true);
                else
                    blockOfFrame[step.frame] = addFrame(block, frames[step.frame]);
            }
        }
    }

    int addFrame(int parent, const FramePlan &frame)
    {
        Block block = {.kind = Block::Kind::Frame, .parent = parent, .region = m_program.blocks[parent].region};
        block.name = frame.name;
        block.anchor = frame.enters.front();
        for (const Node *enter : frame.enters) {
            if (!enter->attributeOr("is_constant", false))
                block.firstValues.push_back(m_program.slotOf(enter->output()));
        }
        for (const FramePlan::Step &step : frame.steps) {
            const Role role = step.node ? roleOf(*step.node) : Role::Plain;
            if (role == Role::LoopCond)
                block.anchor = step.node;
            else if (role == Role::NextIteration)
                block.backEdges.emplace_back(m_program.slotOf(step.node->output()), sourceSlot(step.node->output()));
            else if (role == Role::Merge && isLoopMerge(*step.node))
                block.carried.push_back(step.node->output());
        }
        const int index = static_cast<int>(m_program.blocks.size());
        m_program.blocks[parent].code.push_back({.opcode = Opcode::Frame, .node = block.anchor, .firstBlock = index});
        m_program.blocks.push_back(std::move(block));
        return index;
    }

    void planNode(int block, const Node &node, bool amongSwitches)
    {
        m_program.blockOfNode[node.id] = block;
        if (constantOf(node) && node.outputs.empty())
            return;
        if (constantOf(node) && (!amongSwitches || node.controlInputs.empty())) {
            m_program.initialValues[m_program.slotOf(node.output())] = *constantOf(node);
            return;
        }
        Instruction instruction = {.opcode = opcodeOf(node),
                                   .refInputCount = leadingRefInputs(node),
                                   .node = &node,
                                   .op = &opOf(node),
                                   .firstOutput = m_program.firstSlotOfNode[node.id],
                                   .outputCount = node.outputCount(),
                                   .firstBlock = static_cast<int>(m_program.blocks.size()),
                                   .value = constantOf(node)};
        if (const auto given = m_given.find(&node); given != m_given.end()) {
            instruction.opcode = Opcode::Load;
            instruction.value = given->second;
        } else {
            for (const Value &input : node.inputs)
                instruction.inputs.push_back(sourceSlot(input));
            requireInputs(instruction);
            if (amongSwitches)
                addGuards(instruction);
        }
        if (instruction.opcode == Opcode::Missing)
            m_program.missing.push_back(&node);
        for (const Region *region : node.regions) {
            if (kindOf(*region) == Block::Kind::Function)
                m_program.blockOfFunction[region] = static_cast<int>(m_program.blocks.size());
            m_program.blocks.push_back({.kind = kindOf(*region),
                                        .parent = block,
                                        .region = region,
                                        .form = region->kind == RegionKind::Body ? loopForm(node) : LoopForm()});
        }
        m_program.blocks[block].code.push_back(std::move(instruction));
    }

    /// A Merge needs only one live input, and a ControlTrigger none. Any other node needs them all.
    void addGuards(Instruction &instruction) const
    {
        const Node &node = *instruction.node;
        if (roleOf(node) == Role::Merge || roleOf(node) == Role::ControlTrigger)
            return;
        instruction.isGuarded = true;
        for (const Value &captured : m_needs.captures().of(node))
            instruction.guardSlots.push_back(sourceSlot(captured));
        for (const Node *control : node.controlInputs) {
            // Whether an Enter or a NextIteration is live in this iteration shows in its slot, not in when it ran.
            if (roleOf(*control) == Role::Enter || roleOf(*control) == Role::NextIteration)
                instruction.guardSlots.push_back(sourceSlot(control->output()));
            else if (!constantOf(*control) || !control->controlInputs.empty())
                instruction.guardNodes.push_back(control->id);
        }
    }

    void drawDatasets(Block &root)
    {
        for (size_t i = 0; i < root.results.size(); ++i) {
            const Value result = root.region->results[i];
            if (result.type().dtype != DType::Variant)
                continue;
            root.code.push_back({.opcode = Opcode::Draw,
                                 .node = result.node,
                                 .inputs = {root.results[i]},
                                 .firstOutput = addSlots(1),
                                 .outputCount = 1});
            root.results[i] = root.code.back().firstOutput;
        }
    }

    /// Marks where each value can be freed. It covers only values that are made and used in one block, which is enough
    /// to run a network in the memory of a few layers.
    void markLastUses()
    {
        std::vector<const Block *> maker(m_program.initialValues.size());
        for (const Block &block : m_program.blocks) {
            for (const Instruction &instruction : block.code) {
                if (instruction.opcode == Opcode::Kernel || instruction.opcode == Opcode::Copy)
                    std::fill_n(maker.begin() + instruction.firstOutput, instruction.outputCount, &block);
            }
        }
        std::vector<Instruction *> lastUser(maker.size());
        const auto use = [&](Slot slot, const Block *block, Instruction *user) {
            if (slot == noSlot)
                return;
            lastUser[slot] = user;
            if (!user || maker[slot] != block)
                maker[slot] = nullptr;
        };
        for (Block &block : m_program.blocks) {
            for (Instruction &instruction : block.code) {
                const bool releases = instruction.opcode == Opcode::Kernel || instruction.opcode == Opcode::Copy;
                for (const Slot slot : instruction.inputs)
                    use(slot, &block, releases ? &instruction : nullptr);
                for (const Slot slot : instruction.guardSlots)
                    use(slot, &block, nullptr);
            }
            for (const Slot slot : block.results)
                use(slot, &block, nullptr);
        }
        for (const Value &value : m_program.options.watched)
            use(m_program.slotOf(value), nullptr, nullptr);
        for (Slot slot = 0; slot < std::ssize(maker); ++slot) {
            if (maker[slot] && lastUser[slot])
                lastUser[slot]->lastUses.push_back(slot);
        }
    }

    Program &m_program;
    const Graph &m_graph;
    const Liveness m_needs;
    std::unordered_map<const Node *, const Tensor *> m_given;
};

} // namespace

std::shared_ptr<const Program> planRun(const Graph &graph, Feeds feeds, RunOptions options)
{
    const auto program = std::make_shared<Program>();
    program->graph = &graph;
    program->feeds = std::move(feeds);
    program->options = std::move(options);
    Planner(*program).plan();
    requireInputConditions(graph, program->feeds);
    return program;
}

} // namespace switchyard
