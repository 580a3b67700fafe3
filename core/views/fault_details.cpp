#include "core/views/fault_details.h"

#include "core/support/text.h"

namespace switchyard {
namespace {

constexpr size_t maxLinks = 20;

bool liesIn(const Node &inner, const Node *outer)
{
    const Node *owner = inner.parent->owner;
    while (owner && owner != outer)
        owner = owner->parent->owner;
    return owner == outer;
}

} // namespace

void addFaultSections(Details &details, const Conversion &conversion, const Node *node)
{
    DetailSection own{"Fault"};
    DetailSection inner{node ? "Faults inside" : "Faults"};
    for (const Fault &fault : conversion.faults()) {
        const Node *faulty = conversion.after().find(fault.node);
        if (!faulty)
            continue;
        if (faulty == node)
            own.rows.push_back({.text = printable(fault.diagnostic.cause + " " + fault.diagnostic.remedy.text())});
        else if (liesIn(*faulty, node) && (inner.rows.empty() || inner.rows.back().link != fault.node))
            inner.rows.push_back({.label = faulty->op.name(), .text = faulty->name, .link = fault.node});
    }
    if (const size_t count = inner.rows.size(); count > maxLinks) {
        inner.rows.resize(maxLinks - 1);
        inner.rows.push_back({.text = "and " + std::to_string(count - inner.rows.size()) + " more"});
    }
    for (DetailSection *section : {&inner, &own}) {
        if (!section->rows.empty())
            details.sections.insert(details.sections.begin(), std::move(*section));
    }
}

} // namespace switchyard
