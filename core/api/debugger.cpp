#include <switchyard/debugger.h>

#include "core/api/graph_impl.h"
#include "core/api/language.h"
#include "core/debug/array_rows.h"
#include "core/debug/present_values.h"
#include "core/debug/session.h"
#include "core/debug/typed_names.h"
#include "core/pipeline/ancestry.h"

#include <ranges>

namespace switchyard::api {
namespace {

// These enums are cast, so core's must stay in the order that was promised.
static_assert(int(Debugger::Move::Continue) == int(core::Move::Continue)
              && int(Breakpoint::Kind::Infinity) == int(core::Breakpoint::Kind::Infinity));

core::Breakpoint coreBreakpoint(const Breakpoint &given)
{
    return {static_cast<core::Breakpoint::Kind>(given.kind), given.node, given.iteration, given.condition};
}

Position::Reason publicReason(core::Stop::Reason reason)
{
    using enum core::Stop::Reason;
    switch (reason) {
    case Start:
        return Position::Reason::Start;
    case Breakpoint:
        return Position::Reason::Breakpoint;
    case Failure:
    case MissingKernel:
        return Position::Reason::Failure;
    case Finished:
        return Position::Reason::Finished;
    default:
        return Position::Reason::Step;
    }
}

core::Values variablesInSight(const core::Machine &machine)
{
    if (machine.event().isOfLoop())
        return machine.loopVariables();
    const std::vector<core::Level> levels = machine.stack();
    for (const core::Level &level : levels | std::views::reverse) {
        for (const core::Block &block : machine.program().blocks) {
            const bool isFrame = block.kind == core::Block::Kind::Frame;
            const core::Node *loop = isFrame ? block.anchor : block.region ? block.region->owner : nullptr;
            if (loop == level.node && !block.carried.empty())
                return block.carried;
        }
    }
    return {};
}

} // namespace

struct Debugger::Impl {
    Impl(const Conversion &debugged, PreparedRun prepared)
        : conversion(debugged), run(std::move(prepared)),
          session(run.graph, run.feeds, {run.options, core::ancestryOf(*run.stages)})
    {
    }

    template <class Work>
    auto inFile(const std::stop_token &stop, Work work) const
    {
        return Bridge::open(conversion)->inFile(stop, work);
    }

    /// A session reports that it was interrupted, where the library throws.
    template <class Work>
    void move(const std::stop_token &stop, Work work)
    {
        if (inFile(stop, work).reason == core::Stop::Reason::Interrupted)
            throw Cancelled();
    }

    const Conversion conversion;
    const PreparedRun run;
    core::DebugSession session;
};

Debugger::Debugger(const Conversion &conversion, const NamedTensors &feeds, const RunOptions &options,
                   const std::stop_token &stop)
{
    const auto &impl = *Bridge::open(conversion);
    RunOptions silent = options;
    silent.print = {};
    m_impl = impl.inFile(stop, [&] { return std::make_unique<Impl>(conversion, impl.prepare(feeds, silent)); });
}

Debugger::Debugger(Debugger &&) noexcept = default;
Debugger &Debugger::operator=(Debugger &&) noexcept = default;
Debugger::~Debugger() = default;

Position Debugger::position() const
{
    const core::DebugSession &session = m_impl->session;
    const core::Stop &last = session.lastStop();
    Position position = {.reason = publicReason(last.reason),
                         .step = session.step(),
                         .within = session.machine().iterations(),
                         .stack = transformed(session.stack(), &core::StackEntry::text),
                         .breakpoint = last.breakpoint};
    if (const core::Node *node = session.currentNode())
        position.node = viewOf(*node, m_impl->run.stages);
    if (last.problem)
        position.problem = toPublic(core::Error(*last.problem).inFile(m_impl->run.stages->model->path).diagnostic());
    return position;
}

void Debugger::setBreakpoints(const std::vector<Breakpoint> &breakpoints)
{
    m_impl->inFile({}, [&] {
        const std::vector<core::Breakpoint> wanted = transformed(breakpoints, coreBreakpoint);
        const core::BreakpointSet trial(wanted, m_impl->session.controlMap());
        for (const std::string &problem : trial.problems()) {
            if (!problem.empty())
                throw core::Error(problem);
        }
        m_impl->session.setBreakpoints(wanted);
    });
}

Position Debugger::step(Move move, const std::stop_token &stop)
{
    m_impl->move(stop, [&] { return m_impl->session.move(static_cast<core::Move>(move)); });
    return position();
}

Position Debugger::back(Move move, const std::stop_token &stop)
{
    m_impl->move(stop, [&] { return m_impl->session.move(static_cast<core::Move>(move), core::Direction::Backward); });
    return position();
}

Position Debugger::goTo(int64_t step, const std::stop_token &stop)
{
    requireNotNegative(step, "step");
    m_impl->move(stop, [&] { return m_impl->session.goToStep(step); });
    return position();
}

std::optional<Tensor> Debugger::value(const std::string &expression, const std::stop_token &stop) const
{
    const core::DebugSession &session = m_impl->session;
    const core::Tensor found = m_impl->inFile(
        stop, [&] { return core::Expression(expression, session.controlMap()).evaluate(session.machine()); });
    return found ? std::optional(toPublic(found, m_impl->run.stages)) : std::nullopt;
}

NamedTensors Debugger::variables() const
{
    const core::Machine &machine = m_impl->session.machine();
    return m_impl->inFile({}, [&] {
        core::Feeds variables;
        for (const core::Value &variable : variablesInSight(machine)) {
            if (core::isPresent(machine, *variable.node) && machine.value(variable))
                variables[core::shownVariableName(m_impl->session.controlMap(), variable)] =
                    core::shownValue(machine, variable);
        }
        return toPublic(variables, m_impl->run.stages);
    });
}

std::optional<NamedTensors> Debugger::outputs() const
{
    if (m_impl->session.lastStop().reason != core::Stop::Reason::Finished)
        return std::nullopt;
    return m_impl->inFile({}, [&] { return m_impl->run.finish(m_impl->session.machine().results()); });
}

Position Debugger::change(const std::string &name, const Tensor &value, const std::stop_token &stop)
{
    core::DebugSession &session = m_impl->session;
    m_impl->move(stop, [&] {
        const core::Value changed =
            core::Expression('"' + name + '"', session.controlMap()).valueMeantAt(session.machine());
        const core::DType dtype = session.machine().value(changed).dtype();
        return session.changeValue(changed, namingNode(name, [&] { return toCore(value, {dtype}); }));
    });
    return position();
}

} // namespace switchyard::api
