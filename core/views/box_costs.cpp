#include "core/views/box_costs.h"

#include "core/diagram/hierarchy.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace switchyard {

using namespace diagram;

namespace {

using Json = nlohmann::ordered_json;

struct MeasureWords {
    std::string_view name;
    std::string_view title;
    std::string (*spell)(double);
};

const MeasureWords &wordsFor(Measure measure)
{
    static constexpr MeasureWords words[] = {{"parameters", "Parameters", briefNumber},
                                             {"arithmetic", "Arithmetic", briefNumber},
                                             {"time", "Time", briefSeconds},
                                             {"memory", "Memory", briefBytes}};
    return words[static_cast<size_t>(measure)];
}

/// By element, and last for the whole picture.
std::vector<Cost> costsOfElements(const GraphCosts &costs, const DisplayList &picture)
{
    const size_t whole = picture.elements.size();
    const auto around = [&](size_t element) {
        const int parent = picture.elements[element].parent;
        return parent == noElement ? whole : static_cast<size_t>(parent);
    };
    std::vector<Cost> sums(whole + 1);
    for (NodeId node = 0; node < costs.nodes.size(); ++node) {
        if (const int element = picture.find(node); element != noElement)
            sums[element].addWork(costs.nodes[node]);
    }
    for (size_t element = whole; element-- > 0;)
        sums[around(element)].addWork(sums[element]);

    std::vector<const Weight *> lastCounted(whole + 1);
    for (const Weight &weight : costs.weights) {
        for (const NodeId node : weight.nodes) {
            if (picture.find(node) == noElement)
                continue;
            for (size_t element = picture.find(node); lastCounted[element] != &weight;) {
                lastCounted[element] = &weight;
                sums[element].parameters.add(weight);
                element = element == whole ? whole : around(element);
            }
        }
    }
    return sums;
}

/// A tooltip has the box's whole name on its first line, and what it is on the second.
void nameAfter(const DisplayList &picture, BoxCost &box)
{
    const Element &element = picture.elements[box.element];
    const std::string &text = element.tooltip;
    const size_t end = text.find('\n');
    box.name = text.substr(0, end);
    const std::string className = element.box == noBox ? "" : picture.hierarchy->boxes[element.box].className;
    if (element.kind == ElementKind::Group && !className.empty())
        box.what = printable(className.substr(className.rfind('.') + 1));
    else if (end != std::string::npos)
        box.what = text.substr(end + 1, text.find('\n', end + 1) - end - 1);
}

Json numberJson(double number)
{
    return std::abs(number) < 9e18 ? Json(std::llround(number)) : Json(number);
}

Json costJson(Json entry, const Cost &cost, bool isMeasured)
{
    Json terms = Json::array();
    for (const auto &[factors, coefficient] : cost.arithmetic.terms())
        terms.push_back({{"coefficient", numberJson(coefficient)}, {"factors", factors}});
    const std::optional<double> number = cost.arithmetic.number();
    entry["parameters"] = cost.parameters.elements;
    entry["arithmetic"] = {{"value", number ? numberJson(*number) : Json()},
                           {"terms", std::move(terms)},
                           {"partial", cost.arithmetic.isPartial()},
                           {"upper_bound", cost.arithmetic.isUpperBound()}};
    entry["seconds"] = isMeasured ? Json(cost.seconds) : Json();
    entry["bytes"] = isMeasured ? numberJson(cost.bytes) : Json();
    return entry;
}

} // namespace

std::string_view measureName(Measure measure)
{
    return wordsFor(measure).name;
}

std::string costText(const Cost &cost, Measure measure)
{
    if (measure == Measure::Arithmetic)
        return cost.arithmetic.isZero() ? "" : cost.arithmetic.text();
    const double number = Yardstick(measure, {})(cost);
    return number > 0 ? wordsFor(measure).spell(number) : "";
}

Yardstick::Yardstick(Measure measure, const Cost &total) : m_measure(measure)
{
    if (measure != Measure::Arithmetic)
        return;
    if (const auto terms = total.arithmetic.terms(); !terms.empty())
        m_factors = terms.front().first;
}

double Yardstick::operator()(const Cost &cost) const
{
    switch (m_measure) {
    case Measure::Parameters:
        return static_cast<double>(cost.parameters.elements);
    case Measure::Arithmetic:
        return cost.arithmetic.coefficientOf(m_factors);
    case Measure::Time:
        return cost.seconds;
    case Measure::Memory:
        break;
    }
    return cost.bytes;
}

std::string Yardstick::title() const
{
    return std::string(wordsFor(m_measure).title) + (m_factors.empty() ? "" : " per " + factorsText(m_factors));
}

CostTable tabulateCosts(const GraphCosts &costs, const DisplayList &picture, std::optional<Measure> order)
{
    const std::vector<Cost> sums = costsOfElements(costs, picture);
    CostTable table{.total = sums.back()};
    std::map<int, std::vector<int>> inside;
    for (int index = 0; index < std::ssize(picture.elements); ++index) {
        const Cost &cost = sums[index];
        const bool isFree = cost.parameters.weights == 0 && cost.arithmetic.isZero() && cost.steps == 0;
        if (holdsNodes(picture.elements[index]) && !isFree)
            inside[picture.elements[index].parent].push_back(index);
    }
    std::vector<BoxCost> pending;
    const Yardstick yardstick(order.value_or(Measure::Parameters), table.total);
    const auto offerContents = [&](int element, int row, int depth) {
        std::vector<int> &contents = inside[element];
        if (order)
            std::ranges::stable_sort(contents, std::greater(), [&](int inner) { return yardstick(sums[inner]); });
        for (auto inner = contents.rbegin(); inner != contents.rend(); ++inner)
            pending.push_back({.element = *inner, .parent = row, .depth = depth, .cost = sums[*inner]});
    };
    for (offerContents(noElement, -1, 0); !pending.empty();) {
        BoxCost &box = table.boxes.emplace_back(takeLast(pending));
        nameAfter(picture, box);
        offerContents(box.element, static_cast<int>(table.boxes.size()) - 1, box.depth + 1);
    }
    return table;
}

Heat heatOf(std::shared_ptr<const GraphCosts> costs, Measure measure)
{
    const Cost total = costs->total();
    const Yardstick yardstick(measure, total);
    const bool leavesOut =
        measure == Measure::Arithmetic && (total.arithmetic.isPartial() || total.arithmetic.terms().size() > 1);
    return {.title = shortened(yardstick.title(), 48) + (leavesOut ? " (other terms left out)" : ""),
            .valuesOf =
                [costs = std::move(costs), yardstick](const DisplayList &picture) {
                    return transformed(costsOfElements(*costs, picture),
                                       [&](const Cost &cost) { return std::optional(yardstick(cost)); });
                },
            .spell = wordsFor(measure).spell};
}

Json costsJson(const CostTable &table, const RunCosts *run)
{
    Json boxes = Json::array();
    for (const BoxCost &box : table.boxes)
        boxes.push_back(costJson({{"name", box.name}, {"what", box.what}, {"depth", box.depth}}, box.cost, run));
    Json iterations = Json::array();
    for (size_t index = 0; run && index < run->iterations.size(); ++index) {
        const IterationCost &iteration = run->iterations[index];
        iterations.push_back(costJson({{"name", iteration.name}, {"depth", iteration.depth}}, iteration.cost, true));
    }
    return {{"total", costJson(Json::object(), table.total, run)},
            {"boxes", std::move(boxes)},
            {"iterations", std::move(iterations)},
            {"iteration_count", run ? Json(run->iterationCount) : Json()}};
}

} // namespace switchyard
