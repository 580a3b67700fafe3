#include "ui/selection.h"

namespace switchyard::ui {

void Selection::select(const Subject &subject, const QObject *source)
{
    if (subject != m_subject && m_subject != Subject{}) {
        m_past.push_back(m_subject);
        m_future.clear();
    }
    follow(subject, source);
}

void Selection::follow(const Subject &subject, const QObject *source)
{
    m_subject = subject;
    Q_EMIT changed(source);
}

void Selection::reset()
{
    m_past.clear();
    m_future.clear();
    follow({}, nullptr);
}

void Selection::forgetChanges()
{
    m_subject.change.reset();
    for (std::vector<Subject> *history : {&m_past, &m_future})
        std::erase_if(*history, [](const Subject &subject) { return subject.change.has_value(); });
}

void Selection::travel(std::vector<Subject> &from, std::vector<Subject> &to)
{
    if (from.empty())
        return;
    if (m_subject != Subject{})
        to.push_back(m_subject);
    const Subject next = from.back();
    from.pop_back();
    follow(next, nullptr);
}

} // namespace switchyard::ui
