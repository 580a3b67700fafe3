#include "core/compare/verify.h"

#include "core/analysis/effects.h"
#include "core/analysis/liveness.h"
#include "core/compare/blame.h"
#include "core/compare/made_inputs.h"
#include "core/compare/name_pairing.h"
#include "core/compare/random_twins.h"
#include "core/graph/carried_names.h"
#include "core/graph/input_index.h"
#include "core/graph/tensor_names.h"
#include "core/passes/simplify/assume_bounds.h"
#include "core/support/text.h"
#include "core/tensor/cast.h"

#include <fmt/format.h>

#include <deque>
#include <set>
#include <unordered_map>

namespace switchyard {
namespace {

using Ending = Trial::Ending;

/// For each output of the first graph, its place among the second's.
std::vector<size_t> matchOutputs(const Graph &first, const Graph &second, const VerifyOptions &options)
{
    std::vector<size_t> places;
    std::unordered_map<std::string_view, size_t> firstPlaces;
    for (const std::optional<size_t> place : pairNames(first.outputNames, second.outputNames)) {
        // An ONNX graph may list an output twice.
        const std::string &name = first.outputNames[places.size()];
        const size_t earliest = firstPlaces.emplace(name, places.size()).first->second;
        if (!place && earliest == places.size())
            throw Error(fmt::format("{} has the output '{}', but {} has only {}.", options.firstName, name,
                                    options.secondName, quotedList(second.outputNames)),
                        Remedy("Choose tensors that both have with {}.", Setting::Outputs));
        places.push_back(place ? *place : places[earliest]);
    }
    return places;
}

/// For each input of the first graph, the second's name for it, or "" if it lacks that input.
std::vector<std::string> matchInputs(const Graph &first, const Graph &second)
{
    std::vector<std::string> twins;
    std::vector<std::string> unpaired;
    std::vector<size_t> places;
    const Liveness needs(first, Feeds());
    const InputIndex secondInputs(second);
    for (const GraphInput &input : first.inputs) {
        const GraphInput *twin = secondInputs.meantBy(input.name);
        if (!twin && !input.pinned && needs.isLive(*input.node)) {
            unpaired.push_back(input.name);
            places.push_back(twins.size());
        }
        twins.push_back(twin ? twin->name : "");
    }
    const std::set<std::string> taken(twins.begin(), twins.end());
    std::vector<std::string> others;
    for (const GraphInput *input : Liveness(second, Feeds()).unfedInputs()) {
        if (!taken.contains(input->name))
            others.push_back(input->name);
    }
    for (size_t i = 0; const std::optional<size_t> other : pairNames(unpaired, others))
        twins[places[i++]] = other ? others[*other] : "";
    return twins;
}

/// Where the second graph has made a variable of the first an input and an output: that input, by the output's place.
std::map<size_t, std::string> findExposedState(const Graph &first, const Graph &second)
{
    std::map<size_t, std::string> inputs;
    const InputIndex firstInputs(first);
    const InputIndex secondInputs(second);
    const std::set<std::string_view> firstOutputs(first.outputNames.begin(), first.outputNames.end());
    for (size_t i = 0; i < second.outputNames.size(); ++i) {
        const std::string &name = second.outputNames[i];
        const GraphInput *input = name.ends_with(nextEnding)
                                      ? secondInputs.meantBy(name.substr(0, name.size() - nextEnding.size()))
                                      : nullptr;
        if (input && !firstInputs.withName(input->name) && !firstOutputs.contains(name))
            inputs[i] = input->name;
    }
    return inputs;
}

Correspondence correspondenceOf(const Graph &first, const Graph &second, const VerifyOptions &options)
{
    Correspondence found = {matchOutputs(first, second, options),
                            options.areStages ? matchByOrigin(first, second) : matchFiles(first, second)};
    if (!options.areStages)
        matchRandomNodes(first, second, found.matches);
    if (options.mayDifferInPrecision)
        found.lostPrecisions = lostPrecisions(first, second, found.outputPlaces, found.matches);
    found.lostPrecisions.resize(found.outputPlaces.size());
    return found;
}

/// The place of the output that tells whether a run keeps what the second graph assumes, and the first does not.
std::optional<size_t> findAssumptions(const Graph &first, const Graph &second)
{
    const auto isCheck = [](const std::string &name) {
        return withOutputIndex(name) == withOutputIndex(std::string(assumptionsOutput));
    };
    const size_t place = std::ranges::find_if(second.outputNames, isCheck) - second.outputNames.begin();
    const bool isNew = place < second.outputNames.size() && std::ranges::none_of(first.outputNames, isCheck);
    return isNew ? std::optional(place) : std::nullopt;
}

bool mayWriteState(const Graph &graph)
{
    const Effects effects(graph);
    const Liveness needs(graph, Feeds());
    return std::ranges::any_of(nodesWithin(graph.root()), [&](const Node *node) {
        return needs.isLive(*node) && effects.has(*node, Effects::Acts) && effects.has(*node, Effects::UsesSharedState);
    });
}

bool givesOnlyItsInputs(const Graph &graph)
{
    return std::ranges::all_of(graph.root().results, [](Value result) {
        return roleOf(*result.node) == Role::Input && result.node->inputs.empty();
    });
}

class Verifier {
public:
    Verifier(const Graph &first, const Graph &second, const VerifyOptions &options)
        : m_first(first), m_second(second), m_options(options), m_map(first),
          m_correspondence(correspondenceOf(first, second, options)), m_inputTwins(matchInputs(first, second)),
          m_standIns(standInsForRandomNodes(first, second, m_matches)),
          m_hasState(mayWriteState(first) || mayWriteState(second)), m_hasHeldValues(first.outputNames.size()),
          m_worstErrors(first.outputNames.size()), m_verdict{options.firstName, options.secondName}
    {
        m_verdict.tolerance = toleranceFor(options, m_precision);
    }

    Verdict run()
    {
        for (const Feeds &given : m_options.feeds.empty() ? std::vector<Feeds>(1) : m_options.feeds) {
            if (m_verdict.problem())
                break;
            if (InputMaker maker(m_first, given, m_options.run.seed); maker.hasChoices())
                tryMadeFeeds(maker, given);
            else
                tryGivenFeeds(given);
        }
        std::ranges::copy_if(m_verdict.parts, std::back_inserter(m_verdict.unreached),
                             [&](const ControlPart &part) { return !m_reached.contains(part); });
        for (size_t i = 0; i < m_hasHeldValues.size() && m_verdict.agreedCount > 0; ++i) {
            if (!m_hasHeldValues[i])
                m_verdict.uncompared.push_back(m_first.outputNames[i]);
        }
        if (!m_verdict.problem())
            m_verdict.failure = whyTooLittleWasCompared();
        const std::set<size_t> paired(m_outputPlaces.begin(), m_outputPlaces.end());
        const std::set<std::string_view> firstNames(m_first.outputNames.begin(), m_first.outputNames.end());
        for (size_t i = 0; i < m_second.outputNames.size() && m_verdict.agreedCount > 0; ++i) {
            if (i == m_assumptions)
                continue;
            const std::string &name = m_second.outputNames[i];
            if (!paired.contains(i) && !firstNames.contains(name) && !m_exposedState.contains(i))
                m_verdict.uncompared.push_back(name);
        }
        noteAllowances();
        if (m_options.listsLayers && !m_verdict.problem() && !m_sharesDraws && m_longest.first.program)
            examineLayers(m_longest.first, m_longest.second, m_correspondence, m_options, m_verdict);
        if (m_options.listsLayers && !m_verdict.layers)
            m_verdict.layers.emplace();
        return std::move(m_verdict);
    }

private:
    void tryGivenFeeds(const Feeds &feeds)
    {
        const auto isPinned = [](const GraphInput &input) { return bool(input.pinned); };
        m_hasGivenTrial = m_hasGivenTrial || !feeds.empty() || std::ranges::all_of(m_first.inputs, isPinned);
        const Trial first = tryOne(feeds, {}, true);
        if (!first.hasFinished() && first.failure.node != assumptionsOutput && !m_verdict.problem())
            fail(m_options.firstName + " fails", first.failure,
                 Remedy("Give inputs on which it runs with {}.", Setting::Feed));
    }

    /// Its effort is measured in work, so that a small model gets many tries and a large one few.
    void tryMadeFeeds(InputMaker &maker, const Feeds &given)
    {
        constexpr int minRuns = 4;
        constexpr int minTrialsToReachAll = 8;
        constexpr int64_t patience = 100'000;
        for (size_t i = 0; i < m_inputTwins.size(); ++i) {
            const GraphInput *twin = m_inputTwins[i].empty() || m_first.inputs[i].node->outputs[0].shape.hasRank()
                                         ? nullptr
                                         : m_secondInputs.meantBy(m_inputTwins[i]);
            if (twin && twin->node->outputs[0].shape.hasRank())
                maker.assumeRank(m_first.inputs[i].name, twin->node->outputs[0].shape.rank());
        }
        int runs = 0;
        int64_t fruitlessWork = 0;
        for (int trial = 0; trial < m_options.maxTrials && !m_verdict.problem(); ++trial) {
            const size_t reachedBefore = m_reached.size();
            const Trial first = tryOne(overlaid(narrowedForSecond(maker.make(trial)), given), maker.limits(), false);
            if (first.hasFinished() && runs++ == 0)
                maker.noteSuccess(trial, first.work);
            fruitlessWork = m_reached.size() > reachedBefore ? 0 : fruitlessWork + first.work;
            const bool isComplete = runs > 0 && m_reached.size() >= m_verdict.parts.size()
                                    && std::ranges::count(m_hasHeldValues, false) == 0;
            const bool isEnough = runs >= minRuns && (isComplete || fruitlessWork > patience);
            const bool isCostly = fruitlessWork > (runs > 0 ? 1 : minRuns) * InputMaker::maxWork;
            if (isEnough || (isCostly && (isComplete || trial + 1 >= minTrialsToReachAll)))
                break;
        }
        if (runs == 0 && !m_verdict.problem() && !m_hasBrokenAssumption)
            failOnMadeFeeds(fmt::format("no made-up inputs suit {}", m_options.firstName),
                            m_verdict.skipped.empty() ? m_failedAssertion : m_verdict.skipped.front().reason);
    }

    /// Keeps made-up values to those that the second graph's inputs can hold too.
    Feeds narrowedForSecond(Feeds feeds) const
    {
        for (size_t i = 0; m_options.mayDifferInPrecision && i < m_inputTwins.size(); ++i) {
            const auto feed = feeds.find(m_first.inputs[i].name);
            if (feed == feeds.end() || m_inputTwins[i].empty())
                continue;
            const DType own = feed->second.dtype();
            const DType other = m_secondInputs.meantBy(m_inputTwins[i])->node->outputs[0].dtype;
            if (areOfOneKind(own, other) && bitWidth(other) < bitWidth(own))
                feed->second = math::cast(math::cast(feed->second, other), own);
        }
        return feeds;
    }

    /// Runs the first graph and, unless that leaves nothing to compare, the second.
    Trial tryOne(const Feeds &feeds, const TrialLimits &limits, bool isGiven)
    {
        Coverage coverage(m_map);
        Trial first = runFirst(feeds, limits, coverage);
        if (first.program && m_verdict.parts.empty())
            m_verdict.parts = controlPartsOf(*first.program, m_map);
        // The first graph may fail in an op that the second rightly lacks, but never in an Assert. Lowering to ONNX
        // keeps no failure, and warns of the Asserts that it drops.
        const bool mustFailToo =
            (first.ending == Ending::FailedAssertion || (isGiven && first.ending == Ending::Failed)) && first.program
            && m_first.dialect == m_second.dialect;
        if (first.wasBeyondUs()) {
            fail(m_options.firstName + " cannot be run", first.failure);
        } else if (first.hasFinished() || mustFailToo) {
            const Trial second = runSecond(feeds, first);
            if (breaksAssumption(second))
                return skipAsAssumedAway(std::move(first));
            m_reached.insert(coverage.reached().begin(), coverage.reached().end());
            compare(feeds, first, second, isGiven);
            if (m_hasState && first.hasFinished() && !m_verdict.problem())
                compareNextCalls(feeds, limits, first, second);
        } else if (!isGiven) {
            skip(first, coverage);
        }
        return first;
    }

    Trial runFirst(const Feeds &feeds, const TrialLimits &limits, Coverage &coverage, const Resources &state = {})
    {
        for (const auto &[standIn, random] : m_standIns)
            m_draws[random].clear();
        PartTracker tracker(m_first, outputsJudgedBySize(true));
        const auto observe = [&](const Machine &machine) {
            coverage.observe(machine);
            tracker.observe(machine);
            if (const Event &event = machine.event();
                event.kind == Event::Kind::Evaluated && m_draws.contains(event.node->id))
                m_draws[event.node->id].push_back(machine.value(event.node->output()));
        };
        Trial trial = runTrial(m_first, feeds, m_options.run, limits, observe, {state});
        trial.parts = tracker.parts();
        return trial;
    }

    /// What a call writes shows only in the next.
    void compareNextCalls(const Feeds &feeds, const TrialLimits &limits, const Trial &first, const Trial &second)
    {
        Coverage coverage(m_map);
        const Trial firstAgain = runFirst(feeds, limits, coverage, first.state);
        if (firstAgain.wasBeyondUs())
            return fail(m_options.firstName + " cannot be run a second time", firstAgain.failure);
        if (!firstAgain.hasFinished())
            return;
        const Trial secondAgain = runSecond(feeds, firstAgain, second);
        if (breaksAssumption(secondAgain))
            return;
        if (secondAgain.wasBeyondUs())
            return fail(m_options.secondName + " cannot be run a second time", secondAgain.failure);
        m_reached.insert(coverage.reached().begin(), coverage.reached().end());
        m_verdict.difference = secondAgain.hasFinished() ? differingOutput(firstAgain, secondAgain, true)
                                                         : loneFailure(firstAgain, secondAgain);
        if (!m_verdict.difference)
            return;
        --m_verdict.agreedCount;
        m_verdict.difference->feeds = feeds;
        m_verdict.difference->diagnostic.cause +=
            " This was in a second call with the same inputs, so the two leave different state behind.";
    }

    /// A run that breaks one may fail before it can say so. Then only the check is run.
    bool breaksAssumption(const Trial &second) const
    {
        if (!m_assumptions || !second.program)
            return false;
        if (second.hasFinished())
            return second.results[*m_assumptions] == Tensor::scalar(false);
        Graph check = m_second.clone();
        check.root().results = {check.root().results[*m_assumptions]};
        check.root().controlResults.clear();
        check.outputNames = {std::string(assumptionsOutput)};
        return runTrial(check, second.program->feeds, second.program->options, {}).results
               == Tensors{Tensor::scalar(false)};
    }

    Trial skipAsAssumedAway(Trial first)
    {
        m_hasBrokenAssumption = true;
        first.ending = Ending::CutShort;
        first.failure = {.node = std::string(assumptionsOutput),
                         .cause = fmt::format("The inputs break what {} assumes.", m_options.secondName)};
        skip(first, Coverage(m_map));
        return first;
    }

    void skip(const Trial &first, const Coverage &coverage)
    {
        auto &skipped = m_verdict.skipped;
        const auto isSame = [&](const Verdict::Skipped &some) { return some.reason.node == first.failure.node; };
        const auto same = std::ranges::find_if(skipped, isSame);
        ++(same == skipped.end() ? skipped.emplace_back(Verdict::Skipped{first.failure}) : *same).count;
        for (const ControlPart &part : coverage.reached())
            m_failureAfter.emplace(part, first.failure);
    }

    /// Once its own random numbers have proved to be others than the first graph's, it is handed those.
    Trial runSecond(const Feeds &firstFeeds, const Trial &first, const Trial &lastCall = {})
    {
        const Feeds feeds = feedsForSecond(firstFeeds, lastCall);
        const Resources &state = lastCall.state;
        if (m_standIns.empty())
            return runSecondFrom(feeds, first, {state});
        std::optional<Trial> own;
        if (!m_sharesDraws) {
            own = runSecondFrom(feeds, first, {state});
            if (!first.hasFinished() || (own->hasFinished() && !differingOutput(first, *own)))
                return *own;
        }
        const auto supply = [this](const Node &node) {
            const auto standIn = m_standIns.find(node.id);
            if (standIn == m_standIns.end() || m_draws[standIn->second].empty())
                return Tensor();
            Tensor drawn = std::move(m_draws[standIn->second].front());
            m_draws[standIn->second].pop_front();
            return drawn;
        };
        Trial shared = runSecondFrom(feeds, first, {state, supply});
        m_sharesDraws = !own || own->results != shared.results;
        return shared;
    }

    Feeds feedsForSecond(const Feeds &feeds, const Trial &lastCall) const
    {
        Feeds renamed;
        for (size_t i = 0; i < m_first.inputs.size(); ++i) {
            const GraphInput &input = m_first.inputs[i];
            if (!m_inputTwins[i].empty() && (input.pinned || feeds.contains(input.name)))
                renamed[m_inputTwins[i]] = input.pinned ? input.pinned : feeds.at(input.name);
        }
        for (const auto &[output, input] : m_exposedState) {
            if (output < lastCall.results.size())
                renamed[input] = lastCall.results[output];
        }
        return renamed;
    }

    Trial runSecondFrom(const Feeds &feeds, const Trial &first, const TrialLegacy &legacy) const
    {
        RunOptions options = m_options.run;
        // Room for any honest restating, but an end to a loop that conversion made endless.
        options.maxSteps = 100 * first.work + InputMaker::maxWork;
        for (NodeId id = 0; !m_options.areStages && id < m_matches.size(); ++id) {
            if (const Node *match = m_matches[id]; match && opOf(*match).isRandom)
                options.randomOrigins[id] = match->origins.empty() ? match->id : match->origins.front();
        }
        PartTracker tracker(m_second, outputsJudgedBySize(false));
        const auto observe = [&tracker](const Machine &machine) { tracker.observe(machine); };
        Trial trial = runTrial(m_second, feeds, options, {}, observe, legacy);
        trial.parts = tracker.parts();
        return trial;
    }

    void compare(const Feeds &feeds, const Trial &first, const Trial &second, bool isGiven)
    {
        if (second.wasBeyondUs() || !second.program)
            return fail(m_options.secondName + " cannot be run", second.failure);
        if (!first.hasFinished() && !second.hasFinished()) {
            ++m_verdict.failedCount;
            m_failedAssertion = first.failure;
            return;
        }
        m_verdict.difference =
            first.hasFinished() && second.hasFinished() ? differingOutput(first, second) : loneFailure(first, second);
        if (m_verdict.difference) {
            m_verdict.difference->feeds = feeds;
            Remedy &remedy = m_verdict.difference->diagnostic.remedy;
            if (!m_options.areStages)
                remedy = adviceOnUnmatchedRandomNode(m_second, m_matches, m_options.firstName);
            if (remedy.empty() && m_precision && !isGiven)
                remedy = Remedy("Made-up inputs may lie outside the range that the model is meant for. Give real ones "
                                "with {}.",
                                Setting::Feed);
            // The search runs each graph on its own draws, so it would blame a random op.
            if (!m_sharesDraws)
                blame(first, second, m_correspondence, m_options, m_verdict);
            return;
        }
        ++m_verdict.agreedCount;
        if (m_options.listsLayers && first.work >= m_longest.first.work)
            m_longest = {{.program = first.program, .work = first.work}, {.program = second.program}};
        for (size_t i = 0; i < first.results.size(); ++i) {
            const Tensor &result = first.results[i];
            m_hasHeldValues[i] = m_hasHeldValues[i] || holdsValues(result);
            if (m_correspondence.lostPrecisions[i] && isFloat(result.dtype()))
                m_worstErrors[i] = std::max(m_worstErrors[i].value_or(0),
                                            judgeOutput(i, first, second, m_correspondence, m_options).error);
        }
    }

    void fail(const std::string &because, const Diagnostic &failure, const Remedy &otherRemedy = {})
    {
        m_verdict.failure = {.node = failure.node,
                             .cause = fmt::format("The two cannot be compared, since {}. {}", because, failure.cause),
                             .remedy = failure.remedy.empty() ? otherRemedy : failure.remedy};
    }

    void failOnMadeFeeds(const std::string &because, const Diagnostic &failure)
    {
        fail(because, {.node = failure.node, .cause = failure.cause}, adviceToFeed(m_first));
    }

    std::optional<Diagnostic> whyTooLittleWasCompared()
    {
        if (m_hasBrokenAssumption && m_verdict.agreedCount + m_verdict.failedCount == 0)
            return Diagnostic{.cause = fmt::format("The two cannot be compared, since all inputs that were tried break "
                                                   "what {} assumes.",
                                                   m_options.secondName),
                              .remedy = Remedy("Give inputs that keep it with {}.", Setting::Feed)};
        for (const ControlPart &part : m_verdict.unreached) {
            if (const auto found = m_failureAfter.find(part); part.isLoopBody && found != m_failureAfter.end()) {
                failOnMadeFeeds(
                    fmt::format("{} failed on all made-up inputs that reached '{}'", m_options.firstName, part.label),
                    found->second);
                return m_verdict.failure;
            }
        }
        if (m_options.mustCompute && givesOnlyItsInputs(m_first) && givesOnlyItsInputs(m_second))
            return Diagnostic{.cause = "The two cannot be compared, since every output is just an input.",
                              .remedy = Remedy("Choose {}", Setting::Outputs)
                                        + Remedy(" that come after the {}.", Setting::Inputs)};
        const Values &outputs = m_first.root().results;
        if (m_verdict.uncompared.size() < outputs.size())
            return std::nullopt;
        // That an output is empty or not finite is an answer, if the user's inputs or the graph's own types call for
        // it.
        const auto isEmpty = [](Value output) { return std::ranges::count(output.type().shape.dims(), 0) > 0; };
        const auto isResource = [](Value output) { return output.type().dtype == DType::Resource; };
        if (std::ranges::all_of(outputs, isResource))
            return Diagnostic{.cause = "The two cannot be compared, since every output is a handle.",
                              .remedy = Remedy("Choose tensors with {}.", Setting::Outputs)};
        if (m_hasGivenTrial || std::ranges::all_of(outputs, isEmpty))
            return std::nullopt;
        return Diagnostic{
            .cause = "The two cannot be compared, since on made-up inputs every output is empty, NaN or infinite.",
            .remedy = adviceToFeed(m_first)};
    }

    Verdict::Difference loneFailure(const Trial &first, const Trial &second) const
    {
        const Trial &failed = first.hasFinished() ? second : first;
        return {{.node = failed.failure.node,
                 .cause = fmt::format("Only {} fails, at '{}': {}",
                                      first.hasFinished() ? m_options.secondName : m_options.firstName,
                                      failed.failure.node, failed.failure.cause)},
                failed.within};
    }

    std::optional<Verdict::Difference> differingOutput(const Trial &first, const Trial &second,
                                                       bool isSecondCall = false) const
    {
        VerifyOptions options = m_options;
        for (size_t i = 0; i < first.results.size(); ++i) {
            // The state that a second call begins with is already off by the rounding of the first.
            if (isSecondCall && !m_options.tolerance)
                options.tolerance = m_correspondence.lostPrecisions[i]
                                        ? std::nullopt
                                        : std::optional(10 * toleranceFor(m_options, std::nullopt).value);
            if (const auto found = judgeOutput(i, first, second, m_correspondence, options).difference)
                return Verdict::Difference{
                    {.node = m_second.root().results[m_outputPlaces[i]].node->name,
                     .cause = fmt::format("The output '{}' differs: {}.", m_first.outputNames[i], *found)}};
        }
        return std::nullopt;
    }

    /// The places of the outputs whose tolerance is a fraction of their size.
    std::vector<size_t> outputsJudgedBySize(bool inFirst) const
    {
        std::vector<size_t> places;
        for (size_t i = 0; i < m_outputPlaces.size() && !m_options.tolerance; ++i) {
            if (m_correspondence.lostPrecisions[i])
                places.push_back(inFirst ? i : m_outputPlaces[i]);
        }
        return places;
    }

    void noteTolerance(const Precision &precision)
    {
        std::vector<std::string> names;
        std::optional<double> worst;
        for (size_t i = 0; i < m_outputPlaces.size(); ++i) {
            if (m_correspondence.lostPrecisions[i] != precision)
                continue;
            names.push_back(m_first.outputNames[i]);
            worst = std::max(worst, m_worstErrors[i]);
        }
        const std::string which = names.size() == m_outputPlaces.size() ? "each output"
                                  : names.size() == 1                   ? quotedList(names)
                                                                        : "each of " + quotedList(names);
        m_verdict.allowances.push_back(
            fmt::format("{} computes in {} and no tolerance was given, so {} may be off by {} of its size.{}",
                        precision.isOfFirst ? m_options.firstName : m_options.secondName, precision.name, which,
                        percentText(precision.tolerance),
                        worst && !m_verdict.problem() ? " The worst was off by " + percentText(*worst) + "." : ""));
    }

    void noteAllowances()
    {
        const std::vector<std::optional<Precision>> &lost = m_correspondence.lostPrecisions;
        for (const size_t i : outputsJudgedBySize(true)) {
            if (&*std::ranges::find(lost, lost[i]) == &lost[i])
                noteTolerance(*lost[i]);
        }
        std::vector<std::string> resized;
        for (size_t i = 0; m_options.mayDifferInPrecision && i < m_outputPlaces.size(); ++i) {
            const DType inFirst = m_first.root().results[i].type().dtype;
            const DType inSecond = m_second.root().results[m_outputPlaces[i]].type().dtype;
            if (inFirst != inSecond && areOfOneKind(inFirst, inSecond))
                resized.push_back(m_first.outputNames[i]);
        }
        if (!resized.empty())
            m_verdict.allowances.push_back(fmt::format("The two give {} in different widths.", quotedList(resized)));
    }

    const Graph &m_first;
    const Graph &m_second;
    const VerifyOptions &m_options;
    const ControlMap m_map;
    const Correspondence m_correspondence;
    const std::vector<size_t> &m_outputPlaces = m_correspondence.outputPlaces;
    const NodeMatches &m_matches = m_correspondence.matches;
    const std::optional<Precision> m_precision = m_correspondence.coarsestPrecision();
    const std::vector<std::string> m_inputTwins;
    const InputIndex m_secondInputs{m_second};
    const std::map<NodeId, NodeId> m_standIns;
    const bool m_hasState;
    const std::map<size_t, std::string> m_exposedState = findExposedState(m_first, m_second);
    /// What the random nodes that have stand-ins drew in the first graph's last run.
    std::map<NodeId, std::deque<Tensor>> m_draws;
    bool m_sharesDraws = false;
    const std::optional<size_t> m_assumptions = findAssumptions(m_first, m_second);
    bool m_hasBrokenAssumption = false;
    std::set<ControlPart> m_reached;
    /// For each part that a skipped run reached, why the first such run stopped.
    std::map<ControlPart, Diagnostic> m_failureAfter;
    Diagnostic m_failedAssertion;
    /// By output, whether it held values in a run that agreed.
    std::vector<bool> m_hasHeldValues;
    bool m_hasGivenTrial = false;
    /// By output, in the runs that agreed. Only floats with a chosen tolerance have one.
    std::vector<std::optional<double>> m_worstErrors;
    /// The programs of the agreeing trial that did the most work.
    std::pair<Trial, Trial> m_longest;
    Verdict m_verdict;
};

} // namespace

Verdict verifyGraphs(const Graph &first, const Graph &second, const VerifyOptions &options)
{
    const std::optional<Graph> ownFirst = options.areStages ? std::nullopt : withTripsRecalled(first);
    const std::optional<Graph> ownSecond = options.areStages ? std::nullopt : withTripsRecalled(second);
    return Verifier(ownFirst ? *ownFirst : first, ownSecond ? *ownSecond : second, options).run();
}

} // namespace switchyard
