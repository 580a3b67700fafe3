#include "core/compare/driven_parts.h"

#include "core/compare/made_inputs.h"
#include "core/compare/tensor_difference.h"
#include "core/graph/carried_names.h"
#include "core/graph/tensor_names.h"
#include "core/graph/walk.h"
#include "core/passes/simplify/assume_bounds.h"
#include "core/support/text.h"
#include "core/tensor/rearrange.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

/// One run of the three parts.
class Host {
public:
    explicit Host(const Feeds &feeds)
    {
        for (const auto &[name, value] : feeds)
            m_values[withOutputIndex(name)] = value;
    }

    /// Gives the run of `finish`, or the first that did not end. It stops once the steps have done `maxWork`.
    Trial drive(const DrivenParts &parts, int64_t maxWork)
    {
        m_spareWork = maxWork;
        Trial trial = call(parts.start);
        for (size_t i = 0; i < trial.results.size(); ++i)
            valueOf(parts.start.outputNames[i]) = trial.results[i];
        std::map<std::string, Tensors> rows;
        for (; trial.hasFinished() && valueOf(continueName).toInt() != 0; ++m_tripCount) {
            trial = call(parts.step);
            for (size_t i = 0; i < trial.results.size(); ++i) {
                const std::string &name = parts.step.outputNames[i];
                if (name.ends_with(nextEnding))
                    valueOf(name.substr(0, name.size() - nextEnding.size())) = trial.results[i];
                else
                    rows[name.substr(0, name.size() - rowEnding.size()) + rowsEnding].push_back(trial.results[i]);
            }
        }
        if (!trial.hasFinished())
            return trial;
        for (const auto &[name, items] : rows)
            valueOf(name) = math::stack(items, 0);
        return call(parts.finish);
    }

    int64_t tripCount() const { return m_tripCount; }

private:
    Tensor &valueOf(const std::string &name) { return m_values[withOutputIndex(name)]; }

    Trial call(const Graph &part)
    {
        if (m_spareWork <= 0)
            return {.ending = Trial::Ending::CutShort,
                    .failure = {.cause = "They had not ended after " + counted(m_tripCount, "trip") + "."}};
        Feeds feeds;
        for (const GraphInput &input : part.inputs) {
            if (const Tensor &value = valueOf(input.name))
                feeds[input.name] = value;
        }
        Trial trial = runTrial(part, feeds, {.maxSteps = m_spareWork}, {});
        // Planning a part again for each call is our own cost, which the model does not have.
        m_spareWork -= 1 + trial.work - (trial.program ? std::ssize(trial.program->initialValues) : 0);
        return trial;
    }

    Feeds m_values;
    int64_t m_spareWork = 0;
    int64_t m_tripCount = 0;
};

/// Rounding grows from trip to trip, and follows the size of a whole tensor. A wrong cut is off by far more.
std::optional<std::string> differenceOf(const Tensor &expected, const Tensor &actual)
{
    const auto differenceBeyond = [&](const Tolerance &tolerance) {
        return differenceBetween(expected, actual, tolerance, "the model", "the parts");
    };
    constexpr double allowed = 1e-4;
    return differenceBeyond({.value = allowed, .isOfWholeTensor = true}) ? differenceBeyond({allowed}) : std::nullopt;
}

class PartChecker {
public:
    PartChecker(const Graph &model, const DrivenParts &parts) : m_model(model), m_parts(parts) {}

    /// Its effort is measured in work, so that a small model gets many tries and a large one few.
    void tryFeeds(const Feeds &given)
    {
        constexpr int maxTrials = 32;
        constexpr int enoughRuns = 8;
        InputMaker maker(m_model, given);
        for (const GraphInput &input : m_model.inputs) {
            for (const Graph *part : {&m_parts.start, &m_parts.step, &m_parts.finish}) {
                const GraphInput *twin =
                    input.node->outputs[0].shape.hasRank() ? nullptr : inputNamed(*part, input.name);
                if (twin && twin->node->outputs[0].shape.hasRank())
                    maker.assumeRank(input.name, twin->node->outputs[0].shape.rank());
            }
        }
        int runs = 0;
        int64_t work = 0;
        for (int number = 0; number < (maker.hasChoices() ? maxTrials : 1); ++number) {
            const Trial trial = tryOne(maker, number, given);
            if (trial.hasFinished() && runs++ == 0)
                maker.noteSuccess(number, trial.work);
            work += trial.work;
            if (trial.wasBeyondUs() || (runs >= enoughRuns && m_mostTrips > 1)
                || work > (m_mostTrips > 0 ? 1 : 4) * InputMaker::maxWork)
                break;
        }
    }

    Diagnostics caveats() const
    {
        if (m_mostTrips > 0)
            return {};
        if (m_mostTrips == 0)
            return {
                {.cause = "The step was not checked, since the loop made no trip on any inputs that could be compared.",
                 .remedy = adviceToFeed(m_model)}};
        return {{.node = m_obstacle.node,
                 .cause = "The parts were not checked against the model. " + m_obstacle.cause,
                 .remedy = m_obstacle.remedy.empty() ? adviceToFeed(m_model) : m_obstacle.remedy}};
    }

private:
    /// Returns the model's own run.
    Trial tryOne(const InputMaker &maker, int number, const Feeds &given)
    {
        Feeds feeds;
        Trial expected;
        try {
            feeds = overlaid(maker.make(number), given);
            expected = runTrial(m_model, feeds, {}, maker.hasChoices() ? maker.limits() : TrialLimits());
        } catch (const Error &error) {
            expected = {.ending = Trial::Ending::WasUnable, .failure = error.diagnostic()};
        }
        if (expected.hasFinished())
            compare(feeds, expected);
        else
            m_obstacle = expected.failure;
        return expected;
    }

    void compare(const Feeds &feeds, const Trial &expected)
    {
        Host host(feeds);
        const Trial actual = host.drive(m_parts, 100 * expected.work + InputMaker::maxWork);
        if (actual.wasBeyondUs()) {
            m_obstacle = actual.failure;
            return;
        }
        if (!actual.hasFinished())
            throw Error({.node = actual.failure.node,
                         .cause = "The parts fail on inputs on which the model runs. " + actual.failure.cause});
        const std::vector<std::string> &names = m_parts.finish.outputNames;
        const size_t check = std::ranges::find(names, assumptionsOutput) - names.begin();
        if (check < names.size() && actual.results[check].toInt() == 0) {
            m_obstacle = {.cause = "The inputs that were tried break what was assumed."};
            return;
        }
        for (size_t i = 0; i < expected.results.size(); ++i) {
            if (const std::optional<std::string> found = differenceOf(expected.results[i], actual.results[i]))
                throw Error(fmt::format("After {}, the output '{}' differs: {}.", counted(host.tripCount(), "trip"),
                                        names[i], *found),
                            Remedy("If the inputs were made up and do not suit the model, give real ones with {}.",
                                   Setting::Feed));
        }
        m_mostTrips = std::max(m_mostTrips, host.tripCount());
    }

    const Graph &m_model;
    const DrivenParts &m_parts;
    /// Of the runs that agreed; -1 if none did.
    int64_t m_mostTrips = -1;
    /// Why the last of the other runs could not be compared.
    Diagnostic m_obstacle;
};

} // namespace

Diagnostics checkDrivenParts(const Graph &model, const DrivenParts &parts, const std::vector<Feeds> &feeds)
{
    for (const Graph *part : {&parts.start, &parts.step, &parts.finish}) {
        for (const Node *node : nodesWithin(part->root())) {
            if (opOf(*node).isRandom && isStateful(*node))
                return {{.node = node->name,
                         .cause = "The parts were not checked against the model, since it draws random numbers."}};
        }
    }
    PartChecker checker(model, parts);
    for (const Feeds &given : feeds.empty() ? std::vector<Feeds>(1) : feeds)
        checker.tryFeeds(given);
    return checker.caveats();
}

} // namespace switchyard
