#pragma once

#include "core/costs/graph_costs.h"
#include "core/views/heat_overlay.h"

#include <nlohmann/json_fwd.hpp>

namespace switchyard {

enum class Measure { Parameters, Arithmetic, Time, Memory };

inline constexpr Measure allMeasures[] = {Measure::Parameters, Measure::Arithmetic, Measure::Time, Measure::Memory};

inline bool needsRun(Measure measure)
{
    return measure >= Measure::Time;
}

/// "parameters", "arithmetic", "time" or "memory".
std::string_view measureName(Measure measure);
/// "12.3k", "98k·batch", "1.2 ms"; "" for none.
std::string costText(const Cost &cost, Measure measure);

/// Turns one measure into a number by which costs can be compared. Arithmetic in symbols goes by the term that has the
/// largest coefficient in the total, since no size is guessed.
class Yardstick {
public:
    Yardstick(Measure measure, const Cost &total);

    double operator()(const Cost &cost) const;
    /// "Time", "Arithmetic per batch·seq".
    std::string title() const;

private:
    Measure m_measure;
    Count::Factors m_factors;
};

/// A box of a picture, with all that lies in it. A weight counts once in each box that holds or uses it.
struct BoxCost {
    int element = diagram::noElement;
    /// The row of the box around it, or -1.
    int parent = -1;
    int depth = 0;
    std::string name;
    /// Its op, or what kind of box it is.
    std::string what;
    Cost cost;
};

struct CostTable {
    /// Of all that the picture shows.
    Cost total;
    /// Each is followed by those inside it. A box that costs nothing is left out.
    std::vector<BoxCost> boxes;
};

/// `costs` must be of the graph that was drawn. With `order`, the boxes inside each box go from dear to cheap.
CostTable tabulateCosts(const GraphCosts &costs, const diagram::DisplayList &picture,
                        std::optional<Measure> order = {});

Heat heatOf(std::shared_ptr<const GraphCosts> costs, Measure measure);

/// What `costs --json` prints. `run` may be null.
nlohmann::ordered_json costsJson(const CostTable &table, const RunCosts *run);

} // namespace switchyard
