#include "core/debug/value_series.h"

#include "core/debug/array_rows.h"
#include "core/debug/present_values.h"

namespace switchyard {

const Node *loopAround(const Program &program, const Node &node)
{
    const Role role = roleOf(node);
    if (role == Role::Enter || role == Role::Exit || role == Role::Constant)
        return nullptr;
    for (int index = program.blockOfNode[node.id]; index > 0; index = program.blocks[index].parent) {
        const Block &block = program.blocks[index];
        if (block.kind == Block::Kind::Frame)
            return block.anchor;
        if (iterates(*block.region->owner))
            return block.region->owner;
    }
    return nullptr;
}

ValueSeries collectSeries(const History &history, Value value)
{
    constexpr size_t maxBytes = size_t{128} << 20;
    const Node *loop = loopAround(history.machine().program(), *value.node);
    ValueSeries series{.value = value};
    Tensors values;
    size_t bytes = 0;
    bool hasBegun = false;
    // The iteration that is under way, until it has given its value.
    std::optional<int64_t> awaited;
    const auto observe = [&](const Machine &at) {
        const Event &event = at.event();
        if (beginsIteration(at, loop) && event.index == 0 && std::exchange(hasBegun, true)) {
            if (at.stepCount() > history.machine().stepCount()) {
                series.endStep = at.stepCount();
                return false;
            }
            series = {.value = value, .firstStep = at.stepCount()};
            values.clear();
            bytes = 0;
        }
        if (event.isOfLoop() && event.node == loop)
            awaited = event.kind == Event::Kind::Iteration ? std::optional(event.index) : std::nullopt;
        if (!awaited || series.isCut || !isPresent(at, *value.node) || !at.value(value))
            return true;
        series.isCut = bytes > maxBytes;
        if (!series.isCut) {
            values.push_back(shownValue(at, value));
            bytes += sizeof(Tensor) + (values.back().handle() ? 0 : values.back().byteSize());
            series.entries.push_back({*std::exchange(awaited, std::nullopt), at.stepCount()});
        }
        return true;
    };
    if (loop)
        history.replay(0, history.furthestStep(), observe);
    try {
        series.stack = stackValues(values);
    } catch (const Error &error) {
        series.problem = values.empty() ? "No iteration has computed it so far." : error.what();
    }
    return series;
}

} // namespace switchyard
