#include "core/debug/verify.h"

#include "core/debug/compare.h"
#include "core/debug/control_map.h"
#include "core/debug/made_inputs.h"
#include "core/graph/tensor_names.h"
#include "core/graph/walk.h"
#include "core/support/cancel.h"
#include "core/support/text.h"

#include <fmt/core.h>

#include <ranges>
#include <set>

namespace switchyard {
namespace {

/// For each output of the first graph, its place among the second's.
std::vector<size_t> matchOutputs(const Graph &first, const Graph &second, const VerifyOptions &options)
{
    std::vector<size_t> places;
    for (const std::string &name : first.outputNames) {
        const auto found = std::ranges::find(second.outputNames, withOutputIndex(name), withOutputIndex);
        const bool areSole = first.outputNames.size() == 1 && second.outputNames.size() == 1;
        if (found == second.outputNames.end() && !areSole)
            throw Error(fmt::format("{} has the output '{}', but {} has only {}.", options.firstName, name,
                                    options.secondName, quotedList(second.outputNames)),
                        "Choose tensors that both have with --outputs.");
        places.push_back(areSole ? 0 : found - second.outputNames.begin());
    }
    return places;
}

/// A run's results, or why it failed.
struct Outcome {
    std::shared_ptr<const Program> program;
    Tensors results;
    std::optional<Diagnostic> failure;
    bool failedAnAssertion = false;
    bool wasCutShort = false;
    int64_t work = 0;
};

class Verifier {
public:
    Verifier(const Graph &first, const Graph &second, const VerifyOptions &options, const std::stop_token &stop)
        : m_first(first), m_second(second), m_options(options), m_stop(stop), m_map(first),
          m_outputPlaces(matchOutputs(first, second, options)),
          m_matches(options.areStages ? matchByOrigin(first, second) : matchByName(first, second))
    {
    }

    Verdict run()
    {
        for (const Feeds &given : m_options.feeds.empty() ? std::vector<Feeds>(1) : m_options.feeds) {
            if (!m_verdict.difference)
                tryFeeds(given);
        }
        if (m_verdict.agreedCount == 0 && !m_verdict.failure)
            m_verdict.failure = m_firstFailure;
        listUnreached();
        return std::move(m_verdict);
    }

private:
    void tryFeeds(const Feeds &given)
    {
        InputMaker maker(m_first, given, m_options.run.seed);
        if (maker.hasChoices())
            return tryMadeFeeds(maker);
        const Outcome outcome = runFirst(given, INT64_MAX);
        compare(given, outcome, true);
        if (outcome.failure && !m_verdict.failure)
            m_verdict.failure = outcome.failure;
    }

    /// Its effort is measured in work, so that a small model gets many tries and a large one few.
    void tryMadeFeeds(InputMaker &maker)
    {
        constexpr int leastRuns = 4;
        constexpr int64_t patience = 100'000;
        constexpr int64_t longestOverFirst = 20;
        const AllocationLimit limit(InputMaker::largestTensor);
        int runs = 0;
        int64_t mostWork = InputMaker::mostWork;
        int64_t fruitlessWork = 0;
        for (int trial = 0; trial < m_options.mostTrials && !m_verdict.difference; ++trial) {
            const size_t reachedBefore = m_reached.size();
            const Feeds feeds = maker.make(trial);
            const Outcome outcome = runFirst(feeds, mostWork);
            compare(feeds, outcome, false);
            if (!outcome.failure && runs++ == 0) {
                maker.noteSuccess(trial);
                mostWork = patience + longestOverFirst * outcome.work;
            }
            fruitlessWork = m_reached.size() > reachedBefore ? 0 : fruitlessWork + outcome.work;
            const bool isEnough =
                runs >= leastRuns && (m_reached.size() >= m_branches.size() || fruitlessWork > patience);
            if (isEnough || fruitlessWork > (runs > 0 ? 1 : leastRuns) * InputMaker::mostWork)
                return;
        }
    }

    template <class Observe>
    Outcome runOne(const Graph &graph, const Feeds &feeds, const RunOptions &options, int64_t mostWork,
                   Observe observe) const
    {
        Outcome outcome;
        std::optional<Machine> machine;
        try {
            outcome.program = planRun(graph, feeds, options);
            outcome.work = std::ssize(outcome.program->initialValues); // Planning costs too.
            for (machine.emplace(outcome.program); machine->step(); observe(*machine)) {
                throwIfStopped(m_stop);
                if ((outcome.work += machine->workOfStep()) > mostWork)
                    throw Error(
                        {.node = machine->event().node->name,
                         .cause = "The run had not ended after " + counted(machine->stepCount(), "step") + "."});
            }
            outcome.results = machine->results();
        } catch (const Error &error) {
            outcome.failure = error.diagnostic();
            outcome.wasCutShort = outcome.work > mostWork
                                  || (machine && options.maxSteps > 0 && machine->stepCount() == options.maxSteps);
            outcome.failedAnAssertion = machine && !outcome.wasCutShort && machine->nextNode()
                                        && machine->nextNode()->op.isTensorFlow("Assert");
        }
        return outcome;
    }

    Outcome runFirst(const Feeds &feeds, int64_t mostWork)
    {
        BranchTracker tracker(m_map);
        std::set<BranchKey> reached;
        Outcome outcome = runOne(m_first, feeds, m_options.run, mostWork, [&](const Machine &machine) {
            for (const BranchChoice &choice : tracker.observe(machine))
                reached.insert(keyOf(choice));
        });
        if (!outcome.failure || outcome.failedAnAssertion) // Only then is it compared.
            m_reached.merge(reached);
        if (outcome.program && m_branches.empty())
            m_branches = m_map.allBranches(*outcome.program);
        return outcome;
    }

    Outcome runSecond(const Feeds &feeds, const Outcome &first) const
    {
        Feeds renamed;
        for (const GraphInput &input : m_first.inputs) {
            const GraphInput *twin = inputNamed(m_second, input.name);
            if (twin && (input.pinned || feeds.contains(input.name)))
                renamed[twin->name] = input.pinned ? input.pinned : feeds.at(input.name);
        }
        RunOptions options = m_options.run;
        // Room for any honest restating, but an end to a loop that conversion made endless.
        options.maxSteps = 100 * first.work + InputMaker::mostWork;
        for (NodeId id = 0; !m_options.areStages && id < m_matches.size(); ++id) {
            if (const Node *match = m_matches[id]; match && opOf(*match).category == Category::Random)
                options.randomOrigins[id] = match->origins.empty() ? match->id : match->origins.front();
        }
        return runOne(m_second, renamed, options, INT64_MAX, [](const Machine &) {});
    }

    /// On made-up inputs, the first graph may fail in an op that the second rightly lacks; but never in an Assert.
    void compare(const Feeds &feeds, const Outcome &first, bool isGiven)
    {
        if (first.failure && !m_firstFailure)
            m_firstFailure = first.failure;
        // Lowering to ONNX keeps no failure, and warns of the Asserts that it drops.
        const bool mustFailToo = (isGiven || first.failedAnAssertion) && m_first.dialect == m_second.dialect;
        if (first.failure && (!first.program || first.wasCutShort || !mustFailToo))
            return;
        const Outcome second = runSecond(feeds, first);
        if (first.failure && second.failure) {
            ++m_verdict.failedCount;
            return;
        }
        m_verdict.difference =
            first.failure || second.failure ? loneFailure(first, second) : differingOutput(first, second);
        if (!m_verdict.difference) {
            ++m_verdict.agreedCount;
            return;
        }
        m_verdict.differingFeeds = feeds;
        m_verdict.difference->remedy = adviceOnRandomOps();
        if (second.program)
            blameFirstNode(first, second);
    }

    std::string adviceOnRandomOps() const
    {
        for (const Node *node : nodesWithin(m_second.root())) {
            if (!m_options.areStages && !m_matches[node->id] && opOf(*node).category == Category::Random
                && isStateful(*node))
                return fmt::format("The random op '{}' has no namesake in {}, so it draws other numbers; cut both "
                                   "graphs after it with --inputs.",
                                   node->name, m_options.firstName);
        }
        return {};
    }

    Diagnostic loneFailure(const Outcome &first, const Outcome &second) const
    {
        const Diagnostic &failure = first.failure ? *first.failure : *second.failure;
        return {.node = failure.node,
                .cause = fmt::format("Only {} fails, at '{}': {}",
                                     first.failure ? m_options.firstName : m_options.secondName, failure.node,
                                     failure.cause)};
    }

    std::optional<Diagnostic> differingOutput(const Outcome &first, const Outcome &second) const
    {
        for (size_t i = 0; i < first.results.size(); ++i) {
            if (const auto found = differenceOf(first.results[i], second.results[m_outputPlaces[i]]))
                return Diagnostic{.node = m_second.root().results[m_outputPlaces[i]].node->name,
                                  .cause = fmt::format("The output '{}' differs: {}.", m_first.outputNames[i], *found)};
        }
        return std::nullopt;
    }

    std::optional<std::string> differenceOf(const Tensor &a, const Tensor &b) const
    {
        return differenceBetween(a, b, m_options.tolerance, m_options.firstName, m_options.secondName);
    }

    void blameFirstNode(const Outcome &first, const Outcome &second)
    {
        const std::optional<Divergence> found = findFirstDivergence(
            first.program, second.program, m_matches, m_options.tolerance, m_options.memoryBudget, m_stop);
        if (!found)
            return;
        const ControlMap secondMap(m_second);
        std::string place;
        for (const Level &level : found->stack | std::views::reverse) {
            if (level.iteration)
                place += fmt::format(", in iteration {} of '{}'", *level.iteration, secondMap.loopName(*level.node));
        }
        const Value value = found->value;
        const std::string subject =
            value.node->outputCount() > 1 ? fmt::format("Its output {}", value.index) : "Its value";
        Diagnostic &difference = *m_verdict.difference;
        difference.node = value.node->name;
        difference.cause = fmt::format("{} is the first to differ{}: {}. {}", subject, place,
                                       *differenceOf(found->first, found->second), difference.cause);
    }

    void listUnreached()
    {
        m_verdict.branchCount = static_cast<int>(m_branches.size());
        for (const BranchChoice &branch : m_branches) {
            if (!m_reached.contains(keyOf(branch)))
                m_verdict.unreached.push_back(std::string(branch.name) + ":" + branch.label());
        }
    }

    using BranchKey = std::tuple<NodeId, std::string_view, int>;
    static BranchKey keyOf(const BranchChoice &choice)
    {
        return {choice.node ? choice.node->id : 0, choice.name, choice.index};
    }

    const Graph &m_first;
    const Graph &m_second;
    const VerifyOptions &m_options;
    const std::stop_token &m_stop;
    const ControlMap m_map;
    const std::vector<size_t> m_outputPlaces;
    const NodeMatches m_matches;
    std::vector<BranchChoice> m_branches;
    std::set<BranchKey> m_reached;
    std::optional<Diagnostic> m_firstFailure;
    Verdict m_verdict;
};

} // namespace

Verdict verifyGraphs(const Graph &first, const Graph &second, const VerifyOptions &options, const std::stop_token &stop)
{
    return Verifier(first, second, options, stop).run();
}

} // namespace switchyard
