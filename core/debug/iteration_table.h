#pragma once

#include "core/debug/history.h"
#include "core/debug/timeline.h"

namespace switchyard {

struct TableRequest {
    /// One of Timeline::loops.
    std::string loop;
    /// Which time that the loop ran: the iterations of the loops around it. Any further ones are ignored, and if it
    /// never ran in these, its first time is taken.
    Iterations within;
    /// Each is an Expression.
    std::vector<std::string> watches;
    /// If the iterations are more than this, every second is left out, as often as it takes.
    size_t maxRows = 4096;
    /// For the values. Once it is spent, cells hold only notes.
    size_t memoryBudget = size_t{64} << 20;

    bool operator==(const TableRequest &) const = default;
};

/// One run of one loop, as far as the run has gone.
struct IterationTable {
    struct Column {
        enum class Kind { Variable, Condition, Watch, Branch };

        Kind kind = Kind::Variable;
        /// Such as "state.h" or "i < n".
        std::string name;
        /// For a Variable or the Condition.
        Value value;
        /// What is wrong with a Watch, or "".
        std::string problem;
        /// The name, cut to fit a heading.
        std::string title;
    };

    /// The variables as an iteration begins, and what it computes. The last row of a loop that ended is not an
    /// iteration: it holds the final values.
    struct Row {
        int64_t index = 0;
        int64_t step = 0;
        /// One for each column.
        std::vector<Cell> cells;
    };

    /// The loop, or its LoopCond. Null if it has not run.
    const Node *node = nullptr;
    Iterations within;
    std::vector<Column> columns;
    std::vector<Row> rows;
    /// The distance between the rows' indices.
    int64_t stride = 1;
    int64_t iterationCount = 0;
    /// Why it ended, such as "i < n became false"; "" if it has not.
    std::string ending;
};

/// Replays the run. Throws Cancelled.
IterationTable makeIterationTable(const History &history, const ControlMap &map, const TableRequest &request);

} // namespace switchyard
