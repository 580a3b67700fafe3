#include "ui/model_saver.h"

#include "ui/base/qt_text.h"
#include "ui/document.h"
#include "ui/remedy_buttons.h"

namespace switchyard::ui {

ModelSaver::ModelSaver(Document &document, Banner &banner) : m_document(document), m_banner(banner)
{
    connect(&m_job, &Job::failed, this, &ModelSaver::showFailure);
}

void ModelSaver::save(const std::filesystem::path &path, const QString &what, Write write)
{
    if (path.empty())
        return;
    m_path = path;
    m_what = what;
    m_write = std::move(write);
    start(true);
}

void ModelSaver::start(bool verifies)
{
    const auto cancel = [this] {
        m_job.cancel();
        m_write = {};
        m_banner.hide();
    };
    std::vector<Banner::Choice> choices = {{tr("Cancel"), cancel}};
    if (verifies)
        choices.push_back({tr("Save Without Verifying"), [this] { start(false); }});
    m_banner.say("notice", (verifies ? tr("Saving and verifying %1…") : tr("Saving %1…")).arg(fromPath(m_path)),
                 choices);
    m_reachedVerifying = std::make_shared<std::atomic<bool>>();
    m_job.start(
        [write = m_write, verifies, reached = m_reachedVerifying] {
            ScopedContext context;
            context.onPhase = [reached](Phase phase) { *reached = *reached || phase == Phase::Verifying; };
            return write(verifies);
        },
        [this, verifies](const Diagnostics &warnings) {
            m_write = {};
            const QString done = verifies ? tr("Saved %1 as %2, and verified it.") : tr("Saved %1 as %2, unverified.");
            m_banner.say("notice", done.arg(m_what, fromPath(m_path))
                                       + (warnings.empty() ? QString() : tr(" Problems has the warnings.")));
            Q_EMIT warned(warnings);
        });
}

void ModelSaver::showFailure(const Diagnostic &error)
{
    std::vector<Banner::Choice> choices = choicesFor(error.remedy, m_document, &m_banner);
    // A model with an op that has no kernel can be written, but never verified.
    if (*m_reachedVerifying)
        choices.push_back({tr("Save Without Verifying"), [this] { start(false); }});
    else
        m_write = {};
    m_banner.say("error", toQt(error.text(spellAsButton)), choices);
}

} // namespace switchyard::ui
