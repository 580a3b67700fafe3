#include "core/compare/side_by_side.h"

#include "core/exec/control_map.h"
#include "core/exec/frame_plan.h"
#include "core/support/context.h"

#include <fmt/format.h>

#include <list>
#include <map>

namespace switchyard {
namespace {

/// Steps a machine, and tells of each value that it computes.
class Observer {
public:
    explicit Observer(std::shared_ptr<const Program> program) : m_machine(std::move(program), false) {}

    const Machine &machine() const { return m_machine; }

    /// Calls `see(Node)`. False once the run has ended or failed.
    template <class See>
    bool step(See see)
    {
        throwIfStopped();
        try {
            m_hasEnded = m_hasEnded || !m_machine.step();
        } catch (const Error &) {
            m_hasEnded = true;
        }
        if (m_hasEnded)
            return false;
        const Event &event = m_machine.event();
        if (event.isOfLoop()) {
            for (const Value &variable : m_machine.loopVariables())
                see(*variable.node);
        }
        if (event.kind == Event::Kind::Evaluated ? !isLoopMerge(*event.node)
                                                 : event.kind == Event::Kind::LoopEnd && isLoop(*event.node))
            see(*event.node);
        return true;
    }

    Iterations iterationsOf(const Node &seen) const
    {
        Iterations found = m_machine.iterations();
        if (isOfEndedLoop(seen))
            found.push_back(m_machine.event().index);
        return found;
    }

    std::vector<const Node *> loopsOf(const Node &seen) const
    {
        std::vector<const Node *> loops;
        for (const Level &level : m_machine.stack()) {
            if (level.iteration)
                loops.push_back(level.node);
        }
        if (isOfEndedLoop(seen))
            loops.push_back(m_machine.event().node);
        return loops;
    }

private:
    bool isOfEndedLoop(const Node &seen) const
    {
        return m_machine.event().kind == Event::Kind::LoopEnd && m_machine.event().node != &seen;
    }

    Machine m_machine;
    bool m_hasEnded = false;
};

bool isComputed(const Program &program, Value value)
{
    return program.blockOfNode[value.node->id] != Program::noBlock && roleOf(*value.node) != Role::Constant;
}

class SideBySide {
public:
    SideBySide(std::span<const ValuePair> pairs, size_t budget, const std::function<bool(const Meeting &)> &meet)
        : m_pairs(pairs), m_budget(budget), m_meet(meet), m_queues(pairs.size())
    {
    }

    void run(const std::shared_ptr<const Program> &first, const std::shared_ptr<const Program> &second)
    {
        for (size_t pair = 0; pair < m_pairs.size(); ++pair)
            m_queues[pair].isDeferred =
                isComputed(*first, m_pairs[pair].first) && isComputed(*second, m_pairs[pair].second);
        while (takeUpDeferred()) {
            Observer ahead(first);
            Observer behind(second);
            while (behind.machine().stepCount() < m_lastStep
                   && behind.step([&](const Node &node) { meetAt(node, ahead, behind); })) {
            }
        }
    }

private:
    struct Evaluation {
        Iterations within;
        Tensor value;

        size_t bytes() const { return 2 * sizeof(Evaluation) + value.byteSize(); }
    };

    struct Queue {
        std::list<Evaluation> waiting;
        size_t bytes = 0;
        /// It is left for the next run.
        bool isDeferred = false;
        /// The step of the last meeting, up to which a further run only repeats.
        int64_t metAt = 0;
    };

    using PairsByNode = std::multimap<NodeId, size_t>;

    bool takeUpDeferred()
    {
        m_ofFirst.clear();
        m_ofSecond.clear();
        m_bytes = 0;
        for (size_t pair = 0; pair < m_pairs.size(); ++pair) {
            if (m_queues[pair].isDeferred) {
                m_ofFirst.emplace(m_pairs[pair].first.node->id, pair);
                m_ofSecond.emplace(m_pairs[pair].second.node->id, pair);
            }
            m_queues[pair] = {.metAt = m_queues[pair].metAt};
        }
        return !m_ofFirst.empty();
    }

    void keep(const Node &node, const Observer &first, size_t awaited)
    {
        for (auto [entry, end] = m_ofFirst.equal_range(node.id); entry != end; ++entry) {
            Queue &queue = m_queues[entry->second];
            if (queue.isDeferred)
                continue;
            const Tensor &value = first.machine().value(m_pairs[entry->second].first);
            queue.waiting.push_back({first.iterationsOf(node), value.handle() ? Tensor() : value});
            queue.bytes += queue.waiting.back().bytes();
            m_bytes += queue.waiting.back().bytes();
            while (m_bytes > m_budget && deferLargestQueue(awaited)) {
            }
        }
    }

    bool deferLargestQueue(size_t awaited)
    {
        const auto sizeOf = [&](const Queue &queue) { return &queue == &m_queues[awaited] ? 0 : queue.bytes; };
        Queue &largest = *std::ranges::max_element(m_queues, {}, sizeOf);
        if (sizeOf(largest) == 0)
            return false;
        m_bytes -= largest.bytes;
        largest = {.isDeferred = true, .metAt = largest.metAt};
        return true;
    }

    /// Runs the first program until it has evaluated the pair in these iterations, or has gone past them.
    Tensor await(size_t pair, const Iterations &within, Observer &first)
    {
        Queue &queue = m_queues[pair];
        while (!queue.waiting.empty() || first.step([&](const Node &seen) { keep(seen, first, pair); })) {
            if (queue.waiting.empty())
                continue;
            if (queue.waiting.front().within > within || queue.waiting.front().within.size() != within.size())
                break;
            const Evaluation evaluation = std::move(queue.waiting.front());
            queue.waiting.pop_front();
            queue.bytes -= evaluation.bytes();
            m_bytes -= evaluation.bytes();
            if (evaluation.within == within)
                return evaluation.value;
        }
        return {};
    }

    void meetAt(const Node &node, Observer &first, const Observer &second)
    {
        const int64_t step = second.machine().stepCount();
        for (auto [entry, end] = m_ofSecond.equal_range(node.id); entry != end && step <= m_lastStep; ++entry) {
            const size_t pair = entry->second;
            if (m_queues[pair].isDeferred)
                continue;
            Meeting meeting = {.pair = pair, .step = step, .within = second.iterationsOf(node)};
            meeting.first = await(pair, meeting.within, first);
            meeting.second = second.machine().value(m_pairs[pair].second);
            if (!meeting.first || !meeting.second || meeting.second.handle() || step <= m_queues[pair].metAt)
                continue;
            m_queues[pair].metAt = step;
            meeting.loops = second.loopsOf(node);
            if (!m_meet(meeting))
                m_lastStep = step - 1;
        }
    }

    std::span<const ValuePair> m_pairs;
    size_t m_budget;
    const std::function<bool(const Meeting &)> &m_meet;
    std::vector<Queue> m_queues;
    /// The pairs of the present run.
    PairsByNode m_ofFirst;
    PairsByNode m_ofSecond;
    size_t m_bytes = 0;
    int64_t m_lastStep = INT64_MAX;
};

} // namespace

void runSideBySide(const std::shared_ptr<const Program> &first, const std::shared_ptr<const Program> &second,
                   std::span<const ValuePair> pairs, size_t memoryBudget,
                   const std::function<bool(const Meeting &)> &meet)
{
    SideBySide(pairs, memoryBudget, meet).run(first, second);
}

std::string placeText(const Graph &graph, std::span<const Node *const> loops, const Iterations &within)
{
    const ControlMap map(graph);
    std::string place;
    for (size_t level = loops.size(); level-- > 0;)
        place += fmt::format(", in iteration {} of '{}'", within[level], map.loopName(*loops[level]));
    return place;
}

} // namespace switchyard
