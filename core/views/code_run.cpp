#include "core/views/code_run.h"

#include "core/debug/array_rows.h"
#include "core/listing/module_blocks.h"
#include "core/ops/control_flow.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"
#include "core/views/run_overlay.h"

namespace switchyard {
namespace {

using listing::Line;
using listing::Variable;

bool isCarried(const Node &node)
{
    const LoopForm form = node.isParameter() && node.parent->owner ? loopForm(*node.parent->owner) : LoopForm();
    const int index = form.loop && node.parent == form.body ? parameterIndex(node) - form.firstParameter : -1;
    return index >= 0 && index < form.carriedCount;
}

} // namespace

CodeRun::CodeRun(const Code &code, Stage stage, const RunMoment &moment, const Provenance &provenance)
    : m_code(code), m_moment(moment), m_provenance(provenance)
{
    if (!moment.node)
        return;
    m_node = code.graph->find(moment.node->id);
    if (!m_node) {
        const std::vector<NodeId> others = provenance.counterparts(moment.node->id, stage);
        m_node = others.empty() ? nullptr : code.graph->find(others.front());
    }
    const Event &event = moment.machine.event();
    const bool entersBranch = event.kind == Event::Kind::Branch && !moment.hasFailed();
    if (m_node)
        m_line = code.index.lineOf(m_node->id, entersBranch ? static_cast<int>(event.index) : -1);
}

std::optional<NodeState> CodeRun::stateOf(const Node &node) const
{
    return m_moment.graph().find(node.id) ? std::optional(m_moment.states[node.id]) : std::nullopt;
}

CodeRun::Turn CodeRun::turnOf(const Region &region) const
{
    const Node *owner = region.owner;
    if (!owner)
        return Turn::Taken;
    const std::optional<NodeState> state = stateOf(*owner);
    if (state == NodeState::NotTaken || state == NodeState::Dead)
        return Turn::Skipped;
    if (state != NodeState::Running && state != NodeState::Done)
        return Turn::Other;
    if (!isConditional(roleOf(*owner)))
        return state == NodeState::Running || region.kind == RegionKind::Call ? Turn::Taken : Turn::Other;
    // The run has gone into a branch, so its selector is fit.
    const Tensor selector = valueOf(owner->inputs[0]);
    return !selector ? Turn::Other : chosenBranch(*owner, selector) == region.index() ? Turn::Taken : Turn::Skipped;
}

bool CodeRun::isSkipped(int index) const
{
    const Line &line = m_code.lines[index];
    if (const std::optional<NodeState> state = line.step ? stateOf(*line.step) : std::nullopt)
        return state == NodeState::NotTaken || state == NodeState::Dead;
    return turnOf(*line.region) == Turn::Skipped;
}

Tensor CodeRun::valueOf(Value shown) const
{
    const Value value = m_moment.own(shown, m_provenance);
    // A loop's condition reads its variables before the body has them.
    if (value && isCarried(*value.node) && stateOf(*value.node->parent->owner) == NodeState::Running
        && !m_moment.hasFailed())
        return shownValue(m_moment.machine, value);
    return m_moment.valueOf(value);
}

/// A line with no step of its own may name a value that is there long before.
bool CodeRun::hasReached(int index) const
{
    const Line &line = m_code.lines[index];
    if (line.step)
        return !line.opensBlock() || stateOf(*line.step) == NodeState::Running
               || stateOf(*line.step) == NodeState::Done;
    const bool isPassed = m_line ? index <= *m_line : m_moment.stop.reason == Stop::Reason::Finished;
    return isPassed && turnOf(*line.region) == Turn::Taken;
}

LineNote CodeRun::noteOn(int index, size_t room, bool isFolded) const
{
    if (isFolded && listing::opensModule(m_code.lines[index]))
        index = m_code.index.lineOf(m_code.nodeOf(index)->id).value_or(index);
    const Line &line = m_code.lines[index];
    if (!hasReached(index))
        return {};
    const bool opensLoop = line.step && line.opensBlock() && isLoop(*line.step);
    const bool hasCounter =
        opensLoop && !line.assigned.empty() && line.assigned[0].value.node == loopForm(*line.step).iterationParameter;
    std::string iteration;
    for (const StackEntry &entry : m_moment.stack) {
        if (opensLoop && !hasCounter && entry.node && entry.node->id == line.step->id && entry.iteration)
            iteration = "iteration " + std::to_string(*entry.iteration);
    }
    const bool showsResults =
        line.step && line.opensBlock() && (opensLoop || isFolded) && stateOf(*line.step) == NodeState::Done;
    LineNote note = noteOf(showsResults ? line.results : line.assigned, line.opensBlock(), room,
                           [this](Value value) { return valueOf(value); });
    if (!iteration.empty())
        note.text = shortened(iteration + (note.text.empty() ? "" : ", ") + note.text, room);
    return note;
}

std::string CodeRun::describe(Value value) const
{
    if (const Tensor tensor = valueOf(value))
        return std::string(RunMoment::prefixOf(value)) + briefText(tensor, roomInToolTip);
    const Value own = m_moment.own(value, m_provenance);
    return own ? m_moment.whyAbsent(own) : "no value in the stage that runs";
}

LineNote noteOf(std::span<const Variable> variables, bool namesOne, size_t room,
                const std::function<Tensor(Value)> &valueOf)
{
    constexpr size_t roomAmongOthers = 18;
    // A larger tensor is not searched each time that its line is painted.
    constexpr int64_t largestSearched = 1 << 16;
    const bool isAlone = variables.size() == 1 && !namesOne;
    LineNote note;
    for (const Variable &variable : variables) {
        const Tensor tensor = note.text.size() < room ? valueOf(variable.value) : Tensor();
        if (!tensor)
            continue;
        std::string text = briefText(tensor, isAlone ? room : roomAmongOthers);
        if (tensor.size() <= largestSearched && holds(tensor, Special::NaN)) {
            note.hasNaN = true;
            text.insert(0, text.find("nan") == std::string::npos ? "nan in " : "");
        }
        note.text +=
            (note.text.empty() ? "" : ", ") + (isAlone || variable.name.empty() ? "" : variable.name + " = ") + text;
    }
    note.text = shortened(note.text, room);
    return note;
}

std::function<bool(const Machine &)> lineStepTest(const Code &code, const std::vector<bool> &folds)
{
    enum class Stops : uint8_t { Never, WhenDone, Always };
    std::vector<Stops> stops(code.graph->idLimit());
    for (int at = 0; at < code.lineCount(); at = folds[at] ? code.index.endOfBlock(at) : at + 1) {
        const Line &line = code.lines[at];
        if (const Node *node = folds[at] && listing::opensModule(line) ? code.nodeOf(at) : line.step) {
            // With only its first branch folded, a conditional may still go into another.
            const bool isClosed = folds[at] && (node != line.step || !isConditional(roleOf(*node)));
            stops[node->id] = isClosed ? Stops::WhenDone : Stops::Always;
        }
    }
    return [stops = std::move(stops)](const Machine &machine) {
        const Event &event = machine.event();
        const Stops stop = event.node ? stops[event.node->id] : Stops::Never;
        const bool isDone = event.kind == Event::Kind::Evaluated || event.kind == Event::Kind::LoopEnd;
        if (stop != Stops::Always)
            return stop == Stops::WhenDone && isDone;
        // No line stands for the end of a branch or a call.
        return event.kind != Event::Kind::Evaluated || event.node->regions.empty()
               || roleOf(*event.node) == Role::Plain;
    };
}

} // namespace switchyard
