#include "core/debug/history.h"

#include "core/support/context.h"

namespace switchyard {
namespace {

/// Copying and measuring a slot costs less than a step, so this keeps recording a small part of a run.
int64_t defaultSpacing(const Program &program)
{
    return std::max<int64_t>(1024, 8 * std::ssize(program.initialValues));
}

} // namespace

History::History(std::shared_ptr<const Program> program, size_t budget, int64_t spacing)
    : m_machine(std::move(program)), m_snapshots{m_machine}, m_budget(budget),
      m_spacing(spacing > 0 ? spacing : defaultSpacing(m_machine.program()))
{
    remeasure();
}

inline void History::step(Machine &machine) const
{
    stepOrSupply(machine);
    for (const ValueChange &change : m_changes) {
        if (change.step == machine.stepCount())
            machine.setSlotContent(change.value, change.tensor);
    }
}

void History::stepOrSupply(Machine &machine) const
{
    try {
        machine.step();
    } catch (const Error &) {
        if (!machine.canSupplyOutputs())
            throw;
        if (const auto once = m_suppliedAtStep.find(machine.stepCount()); once != m_suppliedAtStep.end())
            return machine.supplyOutputs(once->second);
        const auto always = m_suppliedAlways.find(machine.nextNode()->id);
        if (always == m_suppliedAlways.end())
            throw;
        machine.supplyOutputs(always->second);
    }
}

bool History::advance()
{
    if (m_failure || m_machine.event().kind == Event::Kind::Finished)
        return false;
    try {
        step(m_machine);
    } catch (const Error &error) {
        m_failure = error.diagnostic();
        return false;
    }
    if (m_machine.stepCount() > m_furthestStep) {
        m_furthestStep = m_machine.stepCount();
        m_workSinceSnapshot += m_machine.workOfStep();
        if (m_workSinceSnapshot >= m_spacing)
            takeSnapshot();
    }
    return true;
}

void History::takeSnapshot()
{
    constexpr size_t maxSnapshots = 4096;
    m_workSinceSnapshot = 0;
    m_snapshots.emplace_back(m_machine).measure(m_footprint);
    while (m_snapshots.size() > 1 && (bytes() > m_budget || m_snapshots.size() > maxSnapshots)) {
        for (size_t kept = 1; 2 * kept < m_snapshots.size(); ++kept)
            m_snapshots[kept] = std::move(m_snapshots[2 * kept]);
        m_snapshots.erase(m_snapshots.begin() + (std::ssize(m_snapshots) + 1) / 2, m_snapshots.end());
        m_spacing *= 2;
        remeasure();
    }
}

void History::remeasure()
{
    m_footprint = {};
    for (const auto &[name, tensor] : m_machine.program().feeds)
        m_footprint.add(tensor);
    for (const Block &block : m_machine.program().blocks) {
        for (const Instruction &instruction : block.code) {
            if (instruction.value)
                m_footprint.add(*instruction.value);
            else if (instruction.op && instruction.op->role == Role::Variable)
                m_footprint.add(instruction.node->attributeOr(savedValueAttribute, Tensor()));
        }
    }
    m_snapshots.front().measure(m_footprint);
    m_baseBytes = m_footprint.bytes();
    for (size_t i = 1; i < m_snapshots.size(); ++i)
        m_snapshots[i].measure(m_footprint);
}

const Machine &History::snapshotAtOrBefore(int64_t step) const
{
    return *std::prev(std::ranges::upper_bound(m_snapshots, std::max<int64_t>(step, 0), {}, &Machine::stepCount));
}

void History::seek(int64_t step, bool isInterruptible)
{
    step = std::clamp<int64_t>(step, 0, m_furthestStep);
    const Machine &snapshot = snapshotAtOrBefore(step);
    if (m_failure || m_machine.stepCount() > step || m_machine.stepCount() < snapshot.stepCount())
        m_machine = snapshot;
    m_failure.reset();
    while (m_machine.stepCount() < step && !(isInterruptible && isStopRequested()) && advance()) {
    }
}

void History::supplyOutputs(Tensors outputs, bool always)
{
    SWITCHYARD_ASSERT(m_failure && m_machine.canSupplyOutputs());
    // Earlier steps keep what they had, so that the snapshots stay true.
    if (always)
        m_suppliedAlways.emplace(m_machine.nextNode()->id, outputs);
    m_suppliedAtStep[m_machine.stepCount()] = std::move(outputs);
    seek(m_machine.stepCount());
}

void History::forgetFrom(int64_t step)
{
    SWITCHYARD_ASSERT(step > 0);
    std::erase_if(m_snapshots, [step](const Machine &snapshot) { return snapshot.stepCount() >= step; });
    m_suppliedAtStep.erase(m_suppliedAtStep.lower_bound(step), m_suppliedAtStep.end());
    m_furthestStep = std::min(m_furthestStep, step - 1);
    m_workSinceSnapshot = 0;
    m_machine = m_snapshots.front();
    m_failure.reset();
    remeasure();
}

void History::addChange(ValueChange change)
{
    forgetFrom(change.step);
    std::erase_if(m_changes, [&change](const ValueChange &old) {
        return old.step > change.step || (old.step == change.step && old.value == change.value);
    });
    m_changes.push_back(std::move(change));
}

void History::clearChanges()
{
    if (!m_changes.empty())
        forgetFrom(m_changes.front().step);
    m_changes.clear();
}

void History::replay(int64_t first, int64_t last, const std::function<bool(const Machine &)> &visit) const
{
    Machine machine = snapshotAtOrBefore(first);
    last = std::min(last, m_furthestStep);
    while ((machine.stepCount() < first || visit(machine)) && machine.stepCount() < last) {
        throwIfStopped();
        step(machine);
    }
}

std::optional<int64_t> History::findLast(int64_t end, const std::function<bool(const Machine &)> &matches) const
{
    std::optional<int64_t> found;
    while (end > 0 && !found) {
        const int64_t first = snapshotAtOrBefore(end - 1).stepCount();
        const auto note = [&](const Machine &machine) {
            if (matches(machine))
                found = machine.stepCount();
            return true;
        };
        replay(first, end - 1, note);
        end = first;
    }
    return found;
}

} // namespace switchyard
