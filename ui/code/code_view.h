#pragma once

#include "core/views/code_run.h"
#include "ui/code/folding_text.h"

#include <map>
#include <set>

namespace switchyard::ui {

class CodeMargin;
class FindField;

/// What a run shows in code.
struct RunMarks {
    std::optional<int> currentLine;
    const Node *currentNode = nullptr;
    bool hasFailed = false;
    /// These are asked only about what is in sight, and may be empty.
    std::function<LineNote(int line, size_t room, bool isFolded)> noteOn;
    std::function<bool(int line)> isSkipped;
    std::function<std::string(Value)> describe;
};

struct BreakpointMark {
    bool isEnabled = false;
    /// In the line's own names; "" if it always stops.
    QString condition;
};

/// Code as a source debugger shows it, with the selection, breakpoints and a run. It asks for each change by a signal.
class CodeView : public FoldingText {
    Q_OBJECT

public:
    CodeView();

    /// Drops the selection and all marks.
    void showCode(std::shared_ptr<const Code> code);
    /// Marks the lines of these nodes, or that of region `regionIndex` of the first, and each use of their values.
    void setSelection(const std::vector<NodeId> &nodes, int regionIndex);
    const std::set<int> &selectedLines() const { return m_selectedLines; }
    void setRunMarks(RunMarks marks);
    const RunMarks &runMarks() const { return m_run; }
    /// By line.
    void setBreakpointMarks(std::map<int, BreakpointMark> marks);
    const std::map<int, BreakpointMark> &breakpointMarks() const { return m_breakpoints; }
    /// The line that is marked as the run's, which may be a folded one around it.
    std::optional<int> markedLine() const;
    /// The colour behind a line and its number.
    QColor backgroundOf(int line) const;
    void beginFinding();

signals:
    /// There is other code, or none.
    void codeChanged();
    /// `isPassing` is true for a move of the cursor by keys.
    void picked(switchyard::NodeId node, int regionIndex, bool isPassing);
    void breakpointToggled(int line);
    void conditionRequested(int line);
    /// `value` is what was pointed at, or null. The view has picked its node, or else the line's.
    void menuRequested(int line, switchyard::Value value, QPoint globalPosition);
    /// Lets others add a line to the tooltip of a node.
    void explaining(const switchyard::Node &node, QStringList &lines);

protected:
    bool event(QEvent *event) override;
    bool viewportEvent(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;
    void contextMenuEvent(QContextMenuEvent *event) override;

private:
    struct Spot {
        int line = 0;
        /// Null between mentions.
        const listing::Mention *mention = nullptr;
        bool isPastEnd = false;
    };

    std::optional<Spot> spotAt(QPointF position) const;
    Spot spotAtCursor() const;
    void pick(const Spot &spot, bool isPassing);
    void goToDefinition(const Spot &spot);
    void requestMenu(const Spot &spot, QPoint position);
    std::function<void()> commandFor(const QKeyEvent &event);
    void placeMargin();
    void paintBehind(QPainter &painter, const Row &row) const;
    void paintAfter(QPainter &painter, const Row &row) const;

    CodeMargin *m_margin;
    FindField *m_find;
    std::set<NodeId> m_selectedNodes;
    std::set<int> m_selectedLines;
    RunMarks m_run;
    std::map<int, BreakpointMark> m_breakpoints;
};

} // namespace switchyard::ui
