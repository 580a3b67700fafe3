#pragma once

#include <QObject>

#include <memory>

namespace switchyard {
struct ModelComparison;
struct PairedPictures;
} // namespace switchyard

namespace switchyard::ui {

class GraphPane;

/// While it lives, each of two panes pans, zooms and opens its boxes as the other does.
class LinkedPanes : public QObject {
public:
    LinkedPanes(GraphPane &first, GraphPane &second, std::shared_ptr<const ModelComparison> comparison);

private:
    GraphPane &otherThan(const GraphPane &pane) const { return &pane == &m_first ? m_second : m_first; }
    bool areDrawn() const;
    PairedPictures picturesLedBy(const GraphPane &leader) const;
    void moveAlike(GraphPane &leader);
    void toggleAlike(GraphPane &leader, int box);

    GraphPane &m_first;
    GraphPane &m_second;
    std::shared_ptr<const ModelComparison> m_comparison;
    bool m_isFollowing = false;
};

} // namespace switchyard::ui
