#pragma once

#include "core/pipeline/conversion.h"

#include <QObject>

namespace switchyard::diagram {
struct Hierarchy;
}

namespace switchyard::ui {

/// What the user is looking at: a node, one of its regions, a rewrite, a module's box, a change, or nothing.
struct Subject {
    std::optional<NodeId> node;
    /// Where the node was picked. It may be gone from there, or not there yet.
    Stage stage = Stage::After;
    int regionIndex = -1;
    /// Among the conversion's rewrites.
    std::optional<size_t> rewrite;
    /// The debugger stands there, and marks it in its own way.
    bool isStep = false;
    /// If set, the subject is the group `box` among these.
    std::shared_ptr<const diagram::Hierarchy> boxes;
    int box = -1;
    /// Among the changes from another model. One that is only in that model has no `node`.
    std::optional<size_t> change;

    bool operator==(const Subject &) const = default;
};

/// The one subject that all panes and panels share, with its history.
class Selection : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    const Subject &subject() const { return m_subject; }
    /// `source` is a view that shows the subject already, and so should stay still.
    void select(const Subject &subject, const QObject *source = nullptr);
    /// As select(), but leaves no trace in the history: for the debugger's steps.
    void follow(const Subject &subject, const QObject *source);
    /// Forgets all, as when ids lose their meaning.
    void reset();
    /// For when the list of changes from another model goes. It tells nobody.
    void forgetChanges();

    void back() { travel(m_past, m_future); }
    void forward() { travel(m_future, m_past); }

signals:
    void changed(const QObject *source);

private:
    void travel(std::vector<Subject> &from, std::vector<Subject> &to);

    Subject m_subject;
    std::vector<Subject> m_past;
    std::vector<Subject> m_future;
};

} // namespace switchyard::ui
