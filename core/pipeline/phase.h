#pragma once

#include <functional>
#include <string_view>

namespace switchyard {

/// The steps of the work on one model. Those up to Writing come in this order, though some may be left out.
enum class Phase { Reading, Pruning, Loops, Conds, Folding, Lowering, Writing, Verifying, Drawing, Running };

/// "structuring loops".
std::string_view describePhase(Phase phase);

/// Tells this thread's listener, if it has one, that a phase begins.
void announcePhase(Phase phase);

/// Hears the phases that begin on its thread while it lives, in place of any earlier listener.
class PhaseListener {
public:
    explicit PhaseListener(std::function<void(Phase)> hear);
    PhaseListener(const PhaseListener &) = delete;
    PhaseListener &operator=(const PhaseListener &) = delete;
    ~PhaseListener();

private:
    std::function<void(Phase)> m_hear;
    const std::function<void(Phase)> *m_earlier;
};

} // namespace switchyard
