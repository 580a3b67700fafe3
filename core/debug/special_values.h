#pragma once

#include "core/exec/machine.h"

namespace switchyard {

enum class Special { NaN, Infinity };

/// False for any tensor that is not of floats.
bool holds(const Tensor &tensor, Special special);

/// Whether the last step made such a value from inputs that hold none. Reading one from a list or a variable does
/// not count; being fed one does, and so does a variable that was saved with one.
bool hasJustMade(const Machine &machine, Special special);

/// Where a NaN or an infinity came into a run.
struct SpecialOrigin {
    const Node *node = nullptr;
    /// For a constant, which takes no step, that of its first user.
    int64_t step = 0;
    Iterations within;
};

/// Follows each such value from its maker, through branches, iterations, lists and variables.
class SpecialTracer {
public:
    explicit SpecialTracer(Special special) : m_special(special) {}

    /// Call it after every step from the start.
    void observe(const Machine &machine);
    /// Nothing if the value holds no such element now.
    std::optional<SpecialOrigin> originOf(const Machine &machine, Value value) const;

private:
    using Origin = std::shared_ptr<const SpecialOrigin>;

    Origin find(const Machine &machine, Value value) const;
    void set(Value value, Origin origin);
    void observeNode(const Machine &machine, const Node &node);
    void observeLoop(const Machine &machine, const Node &loop);

    Special m_special;
    std::unordered_map<uint64_t, Origin> m_ofValue;
    std::map<int64_t, Origin> m_ofResource;
    /// The region that each If, Case or Call last began.
    std::unordered_map<const Node *, int64_t> m_chosen;
    /// Stands in where the trail is lost, as in a dataset.
    Origin m_latest;
};

} // namespace switchyard
