#pragma once

#include <QTimer>

#include <filesystem>

namespace switchyard::ui {

/// The size and the time of each file of a model; empty if it is not there.
using ModelStamp = std::vector<std::pair<uintmax_t, std::filesystem::file_time_type>>;

ModelStamp stampOf(const std::filesystem::path &model);

/// Tells when a model's files have changed and then stayed as they are, since they are written in many steps.
/// It polls, which also sees a folder that is replaced, a file that comes back, and one on a network drive.
class ModelWatch : public QObject {
    Q_OBJECT

public:
    ModelWatch();
    /// `known` is from before the model was read. An empty path ends the watch.
    void watch(const std::filesystem::path &model, ModelStamp known);
    /// While it is held, a change waits.
    void setHeld(bool held) { m_held = held; }

signals:
    void changed();

private:
    void look();

    QTimer m_timer;
    std::filesystem::path m_model;
    ModelStamp m_known;
    ModelStamp m_lastSeen;
    bool m_held = false;
};

} // namespace switchyard::ui
