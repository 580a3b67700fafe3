#include "core/debug/iteration_table.h"

#include "core/analysis/spelling.h"
#include "core/analysis/value_names.h"
#include "core/debug/array_rows.h"
#include "core/debug/typed_names.h"
#include "core/debug/watch_expression.h"
#include "core/ops/control_flow.h"
#include "core/support/name_parts.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

namespace switchyard {
namespace {

using Column = IterationTable::Column;

constexpr size_t maxConditionLength = 48;
constexpr size_t maxTitleLength = 28;

/// Null for a loop that has none apart from its body.
Value conditionOf(const Node &loop)
{
    if (const Region *condition = loopForm(loop).condition)
        return condition->results[0];
    return roleOf(loop) == Role::LoopCond ? loop.inputs[0] : Value();
}

/// Of `a and b`, the part that is false.
Value falsePart(const Machine &machine, Value condition)
{
    const auto isFalse = [&machine](Value value) {
        const Tensor &tensor = machine.value(value);
        return tensor.dtype() == DType::Bool && tensor.size() == 1 && !tensor.values<bool>()[0];
    };
    while (meaningOf(*sourceOf(condition).node) == Meaning::And) {
        const auto &parts = sourceOf(condition).node->inputs;
        const auto part = std::ranges::find_if(parts, isFalse);
        if (part == parts.end())
            break;
        condition = *part;
    }
    return condition;
}

std::string endingOf(const Machine &machine, const Node &loop)
{
    const int64_t count = machine.event().index;
    if (const Value condition = conditionOf(loop))
        return spell(falsePart(machine, condition), maxConditionLength)
               + (count > 0 ? " became false" : " was false at once");
    if (meaningOf(loop) == Meaning::Generate)
        return machine.event().ending == StreamEnding::CountReached ? "the sequences reached their greatest length"
                                                                    : "every batch entry had its finished sequences";
    const LoopForm form = loopForm(loop);
    if (form.scannedCount > 0)
        return "its inputs ran out";
    if (!form.loop)
        return "no value went on to the next iteration";
    const bool isAtLimit = form.tripLimit && count >= machine.value(form.tripLimit).toInt();
    return isAtLimit ? "it reached its trip count" : "its condition became false";
}

/// The first iteration of a search may run another subgraph than the rest do. Their namesakes share a column.
Values namedInputsOfSubgraphs(const Node &search)
{
    Values inputs;
    for (const Region *region : search.regions) {
        for (const Node *parameter : region->parameters) {
            if (std::ranges::count(inputs, parameter->name, [](Value input) { return input.node->name; }) == 0)
                inputs.push_back(parameter->output());
        }
    }
    return inputs;
}

class TableBuilder {
public:
    TableBuilder(const ControlMap &map, const TableRequest &request)
        : m_map(map), m_request(request), m_branches(map), m_room(request.memoryBudget)
    {
        for (const std::string &text : request.watches) {
            Watch &watch = m_watches.emplace_back();
            try {
                watch.expression.emplace(text, map);
            } catch (const Error &error) {
                watch.problem = error.what();
            }
        }
    }

    /// False once the loop has ended.
    bool observe(const Machine &machine)
    {
        const Event &event = machine.event();
        if (event.isOfLoop() && !m_table.node && isWanted(machine))
            begin(machine);
        const std::span<const BranchChoice> choices = m_branches.observe(machine);
        const bool isOwn = event.isOfLoop() && event.node == m_table.node;
        if (isOwn)
            addRow(machine);
        for (const BranchChoice &choice : choices)
            noteBranch(machine, choice);
        for (size_t i = 0; i < m_watches.size(); ++i)
            noteWatch(machine, i, isOwn);
        return m_table.ending.empty();
    }

    IterationTable finish()
    {
        for (IterationTable::Row &row : m_table.rows)
            row.cells.resize(m_table.columns.size());
        for (size_t i = 0; m_table.node && i < m_watches.size(); ++i)
            m_table.columns[m_firstWatchColumn + i].problem = m_watches[i].problem;
        const std::vector<std::string> labels =
            distinctLabels(transformed(m_table.columns, &Column::name), maxTitleLength);
        for (size_t i = 0; i < labels.size(); ++i) {
            Column &column = m_table.columns[i];
            // There is only one condition, and it is read from its start.
            column.title = column.kind == Column::Kind::Condition ? shortened(column.name, maxTitleLength) : labels[i];
        }
        return std::move(m_table);
    }

private:
    struct Watch {
        std::optional<Expression> expression;
        std::string problem;
        /// When it last changed, which may be before its row begins: in the condition, or before the loop.
        int64_t latestStep = 0;
    };

    bool isWanted(const Machine &machine) const
    {
        if (machine.event().index != 0 || m_map.nameOf(machine.event()) != m_request.loop)
            return false;
        const Iterations within = machine.within();
        const auto [own, wanted] = std::ranges::mismatch(within, m_request.within);
        return own == within.end() || wanted == m_request.within.end();
    }

    bool isSearch() const { return meaningOf(*m_table.node) == Meaning::Generate; }

    Cell cellOf(const Machine &machine, const Column &column)
    {
        Value value = column.value;
        if (isSearch()) {
            const Values &given = machine.loopVariables();
            const auto found = std::ranges::find(given, column.name, [](Value input) { return input.node->name; });
            if (found == given.end())
                return {};
            value = *found;
        }
        return makeCell(shownValue(machine, value), machine.stepCount(), m_room);
    }

    void begin(const Machine &machine)
    {
        m_table.node = machine.event().node;
        m_table.within = machine.within();
        for (const Value &variable : isSearch() ? namedInputsOfSubgraphs(*m_table.node) : machine.loopVariables())
            m_table.columns.push_back({Column::Kind::Variable, shownVariableName(m_map, variable), variable});
        if (const Value condition = conditionOf(*m_table.node))
            m_table.columns.push_back({Column::Kind::Condition, spell(condition, maxConditionLength), condition});
        m_firstWatchColumn = m_table.columns.size();
        for (const std::string &text : m_request.watches)
            m_table.columns.push_back({Column::Kind::Watch, text});
    }

    void addRow(const Machine &machine)
    {
        const int64_t index = machine.event().index;
        const bool hasEnded = machine.event().kind == Event::Kind::LoopEnd;
        m_table.iterationCount = hasEnded ? index : index + 1;
        if (hasEnded)
            m_table.ending = endingOf(machine, *m_table.node);
        if (!hasEnded && isOnStride(index) && m_table.rows.size() >= std::max<size_t>(m_request.maxRows, 2))
            thin();
        if (!hasEnded && !isOnStride(index))
            return;
        IterationTable::Row row = {.index = index, .step = machine.stepCount()};
        for (size_t column = 0; column < m_firstWatchColumn; ++column)
            row.cells.push_back(cellOf(machine, m_table.columns[column]));
        for (Watch &watch : m_watches) {
            const Tensor value = evaluate(watch, machine);
            row.cells.push_back(value ? makeCell(value, watch.latestStep, m_room) : Cell());
        }
        m_table.rows.push_back(std::move(row));
    }

    bool isOnStride(int64_t index) const { return index % m_table.stride == 0; }

    void thin()
    {
        m_table.stride *= 2;
        std::erase_if(m_table.rows, [this](const IterationTable::Row &row) { return !isOnStride(row.index); });
        m_room += (m_request.memoryBudget - m_room) / 2;
    }

    /// This loop's iteration, among those of some moment.
    std::optional<int64_t> iterationIn(const Iterations &within) const
    {
        return within.size() > m_table.within.size() ? std::optional(within[m_table.within.size()]) : std::nullopt;
    }

    IterationTable::Row *rowOf(std::optional<int64_t> index)
    {
        return !m_table.rows.empty() && m_table.rows.back().index == index ? &m_table.rows.back() : nullptr;
    }

    void noteBranch(const Machine &machine, const BranchChoice &choice)
    {
        constexpr size_t maxColumns = 256;
        const Iterations within = m_table.node ? machine.within() : Iterations();
        IterationTable::Row *row = within.size() == m_table.within.size() + 1 ? rowOf(within.back()) : nullptr;
        if (!row)
            return;
        std::vector<Column> &columns = m_table.columns;
        const auto isIt = [&choice](const Column &column) {
            return column.kind == Column::Kind::Branch && column.name == choice.name;
        };
        const size_t column = std::ranges::find_if(columns, isIt) - columns.begin();
        if (column == columns.size() && column >= maxColumns)
            return;
        if (column == columns.size())
            columns.push_back({Column::Kind::Branch, std::string(choice.name)});
        row->cells.resize(columns.size());
        row->cells[column] = {.note = choice.label(), .step = machine.stepCount()};
    }

    static Tensor evaluate(Watch &watch, const Machine &machine)
    {
        try {
            return watch.expression ? watch.expression->evaluate(machine) : Tensor();
        } catch (const Error &error) {
            watch.problem = error.what();
            return {};
        }
    }

    void noteWatch(const Machine &machine, size_t index, bool isOwnEvent)
    {
        Watch &watch = m_watches[index];
        if (!watch.expression || !watch.expression->isDueAt(machine))
            return;
        watch.latestStep = machine.stepCount();
        IterationTable::Row *row = rowOf(isOwnEvent ? machine.event().index : iterationIn(machine.iterations()));
        if (const Tensor value = row ? evaluate(watch, machine) : Tensor())
            row->cells[m_firstWatchColumn + index] = makeCell(value, watch.latestStep, m_room);
    }

    const ControlMap &m_map;
    const TableRequest &m_request;
    BranchTracker m_branches;
    size_t m_room;
    std::vector<Watch> m_watches;
    size_t m_firstWatchColumn = 0;
    IterationTable m_table;
};

} // namespace

IterationTable makeIterationTable(const History &history, const ControlMap &map, const TableRequest &request)
{
    TableBuilder builder(map, request);
    history.replay(0, history.furthestStep(), [&builder](const Machine &machine) { return builder.observe(machine); });
    IterationTable table = builder.finish();
    if (table.node || request.within.empty())
        return table;
    TableRequest anyTime = request;
    anyTime.within.clear();
    return makeIterationTable(history, map, anyTime);
}

} // namespace switchyard
