#include "core/pipeline/phase.h"

#include <utility>

namespace switchyard {
namespace {

thread_local const std::function<void(Phase)> *phaseHearer = nullptr;

} // namespace

std::string_view describePhase(Phase phase)
{
    constexpr std::string_view descriptions[] = {
        "reading",          "pruning", "structuring loops", "structuring conds", "folding",
        "lowering to ONNX", "writing", "verifying",         "drawing",           "running"};
    return descriptions[static_cast<int>(phase)];
}

void announcePhase(Phase phase)
{
    if (phaseHearer)
        (*phaseHearer)(phase);
}

PhaseListener::PhaseListener(std::function<void(Phase)> hear)
    : m_hear(std::move(hear)), m_earlier(std::exchange(phaseHearer, &m_hear))
{
}

PhaseListener::~PhaseListener()
{
    phaseHearer = m_earlier;
}

} // namespace switchyard
