#include "core/debug/timeline.h"

#include "core/tensor/tensor_text.h"

#include <utility>

namespace switchyard {

void TimelineLane::append(TimelineMark mark)
{
    constexpr size_t maxMarks = 4096;
    m_marks.push_back(std::move(mark));
    if (m_marks.size() <= maxMarks)
        return;
    m_minGap = 2 * (m_marks.back().step - m_marks.front().step) / maxMarks + 1;
    for (TimelineMark &old : std::exchange(m_marks, {})) {
        if (hasRoomAt(old.step))
            m_marks.push_back(std::move(old));
    }
}

std::string Cell::text() const
{
    return value ? summarize(value) : note;
}

Cell makeCell(const Tensor &value, int64_t step, size_t &room)
{
    // A list shares nearly all of itself with the one before it.
    constexpr size_t bytesPerList = 1024;
    constexpr size_t alwaysKept = 16;
    const size_t bytes = value.handle() ? bytesPerList : value.byteSize();
    if (bytes > room && bytes > alwaysKept)
        return {.note = summarize(value), .step = step};
    room -= std::min(room, bytes);
    return {.value = value, .step = step};
}

void TimelineRecorder::noteStop(TimelineMark mark)
{
    constexpr size_t maxStops = 1000;
    std::vector<TimelineMark> &stops = m_timeline.stops;
    const auto place = std::ranges::lower_bound(stops, mark.step, {}, &TimelineMark::step);
    if (place != stops.end() && place->step == mark.step)
        *place = std::move(mark);
    else if (stops.size() < maxStops)
        stops.insert(place, std::move(mark));
}

void TimelineRecorder::noteBranch(const BranchChoice &choice)
{
    if (m_timeline.branches.hasRoomAt(m_timeline.lastStep))
        m_timeline.branches.append(
            {TimelineMark::Kind::Branch, m_timeline.lastStep, std::string(choice.name), choice.index, choice.label()});
}

void TimelineRecorder::noteEvent(const Machine &machine)
{
    const Event &event = machine.event();
    if (event.isOfLoop())
        noteLoop(machine);
    else if (event.isOfDataset())
        noteStream(machine);
    else if (event.kind == Event::Kind::Call && roleOf(*event.node) != Role::Call)
        m_lastCall[event.node] = machine.stepCount();
    m_timeline.isComplete = event.kind == Event::Kind::Finished;
}

void TimelineRecorder::noteLoop(const Machine &machine)
{
    constexpr size_t maxLoops = 1000;
    const Event &event = machine.event();
    const bool hasEnded = event.kind == Event::Kind::LoopEnd;
    if (event.index == 0) {
        ++m_loopDepth;
        std::vector<std::string> &loops = m_timeline.loops;
        if (loops.size() < maxLoops && std::ranges::find(loops, m_map.nameOf(event)) == loops.end())
            loops.push_back(m_map.nameOf(event));
    }
    if (m_loopDepth == 1 && (hasEnded || m_timeline.iterations.hasRoomAt(machine.stepCount())))
        m_timeline.iterations.append({hasEnded ? TimelineMark::Kind::LoopEnd : TimelineMark::Kind::Iteration,
                                      machine.stepCount(), m_map.nameOf(event), event.index});
    m_loopDepth -= hasEnded ? 1 : 0;
}

void TimelineRecorder::noteStream(const Machine &machine)
{
    constexpr size_t maxElements = 1000;
    const Event &event = machine.event();
    const int64_t step = machine.stepCount();
    auto stage = std::ranges::find(m_timeline.stream, event.node, &StreamStage::node);
    if (stage == m_timeline.stream.end()) {
        const bool hasPredicate = !event.node->regions.empty() && event.node->regions[0]->attributeName == "predicate";
        stage = m_timeline.stream.insert(stage, {.node = event.node, .hasPredicate = hasPredicate});
    }
    stage->ending.reset();
    if (event.kind == Event::Kind::StreamEnd) {
        stage->ending = event.ending;
        return;
    }
    ++stage->elementCount;
    if (stage->hasPredicate && m_timeline.elements.hasRoomAt(step))
        m_timeline.elements.append(
            {TimelineMark::Kind::Element, step, event.node->name, event.index, event.kept ? "kept" : "refused"});
    if (stage->elements.size() == maxElements)
        return;
    StreamElement element = {.index = event.index, .step = step, .kept = event.kept};
    if (const auto call = m_lastCall.find(event.node); call != m_lastCall.end())
        element.callStep = call->second;
    for (const Tensor &component : machine.element())
        element.components.push_back(makeCell(component, step, m_roomForElements));
    stage->elements.push_back(std::move(element));
}

} // namespace switchyard
