#include "core/compare/coverage.h"

namespace switchyard {
namespace {

ControlPart partOf(const BranchChoice &choice)
{
    return {choice.node ? choice.node->id : 0, std::string(choice.name) + ":" + choice.label()};
}

ControlPart bodyOf(const Node &loop, const ControlMap &map)
{
    return {loop.id, map.loopName(loop) + ":body", true};
}

} // namespace

std::vector<ControlPart> controlPartsOf(const Program &program, const ControlMap &map)
{
    std::vector<ControlPart> parts;
    for (const BranchChoice &choice : map.allBranches(program))
        parts.push_back(partOf(choice));
    for (const Block &block : program.blocks) {
        if (block.kind == Block::Kind::Frame)
            parts.push_back(bodyOf(*block.anchor, map));
        else if (block.region->owner && iterates(*block.region->owner)
                 && block.region == block.region->owner->regions.back())
            parts.push_back(bodyOf(*block.region->owner, map));
    }
    return parts;
}

void Coverage::observe(const Machine &machine)
{
    for (const BranchChoice &choice : m_branches.observe(machine)) {
        if (m_seenChoices.emplace(choice.node, choice.name, choice.index).second)
            m_reached.insert(partOf(choice));
    }
    if (const Event &event = machine.event(); event.kind == Event::Kind::Iteration && event.index == 0)
        m_reached.insert(bodyOf(*event.node, m_map));
}

} // namespace switchyard
