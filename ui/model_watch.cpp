#include "ui/model_watch.h"

namespace switchyard::ui {

ModelStamp stampOf(const std::filesystem::path &model)
{
    ModelStamp stamp;
    const auto add = [&stamp](const std::filesystem::path &file) {
        if (std::error_code ignored; is_regular_file(file, ignored))
            stamp.emplace_back(file_size(file, ignored), last_write_time(file, ignored));
    };
    for (const std::filesystem::path &graph : {model, model / "saved_model.pb", model / "saved_model.pbtxt"})
        add(graph);
    // A checkpoint's index changes whenever its weights do.
    if (!stamp.empty()) {
        add(std::filesystem::path(model).replace_extension(".index"));
        add(model / "variables/variables.index");
    }
    return stamp;
}

ModelWatch::ModelWatch()
{
    m_timer.setInterval(400);
    connect(&m_timer, &QTimer::timeout, this, &ModelWatch::look);
}

void ModelWatch::watch(const std::filesystem::path &model, ModelStamp known)
{
    m_model = model;
    m_lastSeen = m_known = std::move(known);
    if (model.empty())
        m_timer.stop();
    else
        m_timer.start();
}

void ModelWatch::look()
{
    const ModelStamp stamp = stampOf(m_model);
    const bool isStill = std::exchange(m_lastSeen, stamp) == stamp;
    if (isStill && !m_held && !stamp.empty() && std::exchange(m_known, stamp) != stamp)
        Q_EMIT changed();
}

} // namespace switchyard::ui
