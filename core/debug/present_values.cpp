#include "core/debug/present_values.h"

#include "core/support/ranges.h"

namespace switchyard {
namespace {

bool isIdle(const Block &block, std::span<const Level> stack, const Event &event)
{
    using enum Block::Kind;
    if (block.kind == Function && event.isOfDataset() && event.node == block.region->owner)
        return false;
    const bool repeats = block.kind == Body || block.kind == Function;
    return repeats && std::ranges::find(stack, block.region, &Level::region) == stack.end();
}

/// For a block that has others inside it, and so has their owner or an Enter among its own nodes.
int64_t passOfParent(const Machine &machine, int block)
{
    const Program &program = machine.program();
    for (const Instruction &instruction : program.blocks[block].code) {
        if (instruction.node && program.blockOfNode[instruction.node->id] == block)
            return machine.passOf(*instruction.node);
    }
    return 0;
}

} // namespace

bool isPresent(const Machine &machine, const Node &node)
{
    if (!machine.hasRun(node))
        return false;
    const std::vector<Block> &blocks = machine.program().blocks;
    const std::vector<Level> stack = machine.stack();
    const int own = machine.program().blockOfNode[node.id];
    const bool isCarried = node.isParameter() && std::ranges::count(blocks[own].carried, node.output()) > 0;
    int64_t pass = machine.passOf(node);
    for (int block = own; block != 0; block = blocks[block].parent) {
        if (!(isCarried && block == own) && isIdle(blocks[block], stack, machine.event()))
            return false;
        // A branch that this iteration has not taken still holds what an earlier one left there.
        const int64_t outerPass = passOfParent(machine, blocks[block].parent);
        if (pass < outerPass)
            return false;
        pass = outerPass;
    }
    return true;
}

std::vector<bool> findIdleNodes(const Machine &machine, bool hasFailed)
{
    const Program &program = machine.program();
    std::vector<Level> stack = machine.stack();
    // A loop that fails at the end of its body may have moved its variables on already.
    if (hasFailed && !stack.empty() && stack.back().node == machine.nextNode())
        stack.pop_back();
    std::vector<bool> idleBlocks(program.blocks.size());
    for (size_t index = 1; index < program.blocks.size(); ++index) {
        const Block &block = program.blocks[index];
        idleBlocks[index] = idleBlocks[block.parent] || isIdle(block, stack, machine.event());
    }
    return transformed(program.blockOfNode, [&](int block) { return block != Program::noBlock && idleBlocks[block]; });
}

} // namespace switchyard
