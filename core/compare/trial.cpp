#include "core/compare/trial.h"

#include "core/support/context.h"
#include "core/support/inability.h"
#include "core/support/text.h"

namespace switchyard {
namespace {

using Ending = Trial::Ending;

Ending endingOfFailed(const Machine &machine)
{
    const int64_t maxSteps = machine.program().options.maxSteps;
    if (maxSteps > 0 && machine.stepCount() >= maxSteps)
        return Ending::CutShort;
    if (machine.lacksKernel())
        return Ending::LackedKernel;
    return machine.nextNode() && meaningOf(*machine.nextNode()) == Meaning::Assert ? Ending::FailedAssertion
                                                                                   : Ending::Failed;
}

bool step(Machine &machine, const TrialLegacy &legacy)
{
    const Node *next = legacy.supply ? machine.nextNode() : nullptr;
    const Tensor supplied = next && machine.canSupplyOutputs() ? legacy.supply(*next) : Tensor();
    if (supplied)
        machine.supplyOutputs({supplied});
    return supplied || machine.step();
}

} // namespace

Trial runTrial(const Graph &graph, const Feeds &feeds, const RunOptions &options, const TrialLimits &limits,
               const std::function<void(const Machine &)> &observe, const TrialLegacy &legacy)
{
    Trial trial;
    std::optional<AllocationLimit> allocationLimit;
    if (limits.tensorBytes > 0)
        allocationLimit.emplace(limits.tensorBytes);
    std::optional<Machine> machine;
    try {
        trial.program = planRun(graph, feeds, options);
        trial.work = std::ssize(trial.program->initialValues); // Planning costs too.
        machine.emplace(trial.program, false).setState(legacy.state);
        while (step(*machine, legacy)) {
            throwIfStopped();
            if (observe)
                observe(*machine);
            trial.work += machine->workOfStep();
            const Event &event = machine->event();
            const bool isRepeating = event.kind == Event::Kind::Iteration || event.kind == Event::Kind::Element;
            if (isRepeating && event.index >= limits.iterations && trial.work > limits.work) {
                trial.ending = Ending::CutShort;
                trial.failure = {.node = event.node->name,
                                 .cause = "It had not ended after " + counted(event.index, "iteration") + "."};
                return trial;
            }
        }
        trial.results = machine->results();
        trial.state = machine->state();
    } catch (const Inability &error) {
        trial.failure = error.diagnostic();
        trial.ending = Ending::WasUnable;
    } catch (const Error &error) {
        trial.failure = error.diagnostic();
        trial.ending = machine ? endingOfFailed(*machine) : Ending::Failed;
        trial.within = machine ? machine->iterations() : Iterations();
    }
    return trial;
}

} // namespace switchyard
