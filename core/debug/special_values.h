#pragma once

#include "core/debug/special_arrivals.h"

namespace switchyard {

/// Where and when a NaN or an infinity came into a run.
struct SpecialOrigin : SpecialArrival {
    /// For a constant, which takes no step, that of the node that read it.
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
    /// After an op whose first input is `holder`, which may be a variable or an array that the op has changed.
    void observeHolder(const Machine &machine, Value holder, const Origin &source);
    /// What is on record for such a holder, whatever it holds now.
    Origin trailOf(const Machine &machine, Value holder) const;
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
