#include "core/views/run_overlay.h"

#include "core/debug/array_rows.h"
#include "core/diagram/text_metrics.h"
#include "core/ops/control_flow.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"
#include "core/views/node_details.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <cmath>
#include <set>

namespace switchyard {

using namespace diagram;

namespace {

constexpr Font badgeFont{10, 700, Typeface::Mono};
constexpr Font noteFont{10.5, 400};
/// A larger tensor is not searched for NaN at every step.
constexpr int64_t largestSearched = 1 << 16;

Element badge(const Tensor &tensor, std::string_view prefix, Point anchor)
{
    const bool hasNaN = tensor.size() <= largestSearched && holds(tensor, Special::NaN);
    std::string text = std::string(prefix) + briefText(tensor);
    if (hasNaN && text.find("nan") == std::string::npos)
        text += " nan";
    const Color color = hasNaN ? Color::Fault : Color::Accent;
    const Rect rect{anchor.x - 1, anchor.y - 7.5, textWidth(text, badgeFont) + 8, 15};
    return {.bounds = rect,
            .primitives = {
                RoundedBox{.rect = rect, .radius = 4, .fill = {Color::Canvas}},
                RoundedBox{.rect = rect, .radius = 4, .fill = {color, 0.13F}},
                TextRun{text, {rect.center().x, baselineFor(anchor.y, badgeFont)}, badgeFont, Anchor::Middle, color}}};
}

Element note(const Element &box, const std::string &text, Color color)
{
    const double width = textWidth(text, noteFont);
    return {.bounds = {box.noteAnchor.x - width, box.noteAnchor.y - 10, width, 13},
            .primitives = {TextRun{text, box.noteAnchor, noteFont, Anchor::End, color}}};
}

/// Borders are hairlines, so a thick one is several.
Element ring(const Element &around, Color color)
{
    const auto *box = around.primitives.empty() ? nullptr : std::get_if<RoundedBox>(&around.primitives[0]);
    const double middle = around.kind == ElementKind::Row ? -1 : around.open ? 1 : 2.5;
    Element mark{.bounds = around.bounds.grownBy(middle + 2)};
    for (const double offset : {-1.0, -0.5, 0.0, 0.5, 1.0}) {
        const Rect rect = around.bounds.grownBy(middle + offset);
        const double radius = std::min((box ? box->radius : 4) + middle + offset, rect.height / 2);
        mark.primitives.emplace_back(RoundedBox{.rect = rect, .radius = radius, .border = {color}});
    }
    return mark;
}

class OverlayMaker {
public:
    OverlayMaker(const RunMoment &moment, const DisplayList &picture, const Graph &shown, const Provenance &provenance)
        : m_moment(moment), m_picture(picture), m_elements(picture.elements), m_shown(shown), m_provenance(provenance),
          m_isOwnStage(&shown == &moment.graph())
    {
        for (const auto &[stage, graph] : moment.conversion->stages) {
            if (graph.get() == &shown)
                m_shownStage = stage;
        }
        m_overlay.faded.resize(m_elements.size());
        m_overlay.unlabelled.resize(m_elements.size());
    }

    Overlay make()
    {
        fade();
        if (m_isOwnStage)
            addValues();
        for (const StackEntry &entry : m_moment.stack)
            addIteration(entry);
        addUnrolledIterations();
        addEndedLoops();
        addCurrent();
        return std::move(m_overlay);
    }

private:
    /// Nothing for a node that the run's stage lacks.
    std::optional<NodeState> stateOf(std::optional<NodeId> node) const
    {
        return node && m_moment.graph().find(*node) ? std::optional(m_moment.states[*node]) : std::nullopt;
    }

    static bool isSkipped(std::optional<NodeState> state)
    {
        return state == NodeState::Dead || state == NodeState::NotTaken;
    }

    bool isBranchNotTaken(const Element &element) const
    {
        const Node *owner = element.kind == ElementKind::Region ? m_shown.find(*element.node) : nullptr;
        if (!owner || !isConditional(roleOf(*owner)) || stateOf(owner->id) == NodeState::Waiting)
            return false;
        const Tensor selector = m_moment.valueOf(m_moment.own(owner->inputs[0], m_provenance));
        try {
            return selector && chosenBranch(*owner, selector) != element.regionIndex;
        } catch (const Error &) {
            return false; // The run stops at an unfit predicate, and says why.
        }
    }

    /// By element: whether it is a group or a scope of which some node is skipped, and none runs.
    std::vector<bool> skippedBoxes() const
    {
        std::vector<bool> skipped(m_elements.size());
        std::vector<bool> live(m_elements.size());
        for (NodeId node = 0; node < m_picture.elementOfNode.size(); ++node) {
            const std::optional<NodeState> state = stateOf(node);
            if (const int element = m_picture.find(node);
                element != noElement && state && !constantOf(*m_shown.find(node))) {
                skipped[element] = skipped[element] || isSkipped(state);
                live[element] = live[element] || (!isSkipped(state) && state != NodeState::Unneeded);
            }
        }
        for (size_t index = m_elements.size(); index-- > 0;) {
            if (const int parent = m_elements[index].parent; parent != noElement) {
                skipped[parent] = skipped[parent] || skipped[index];
                live[parent] = live[parent] || live[index];
            }
            skipped[index] = skipped[index] && !live[index];
        }
        return skipped;
    }

    bool carriesNothing(const Element &edge) const
    {
        for (const int end : {edge.from, edge.to}) {
            if (end != noElement && m_overlay.fades(end))
                return true;
        }
        const Node *source = m_isOwnStage && edge.output >= 0 ? m_shown.find(*edge.node) : nullptr;
        const bool isSwitched = source && isDataflowControl(roleOf(*source)) && stateOf(edge.node) == NodeState::Done;
        return isSkipped(stateOf(edge.node)) || (isSwitched && !m_moment.valueOf(source->output(edge.output)));
    }

    void fade()
    {
        const std::vector<bool> skipped = skippedBoxes();
        for (size_t index = 0; index < m_elements.size(); ++index) {
            const Element &element = m_elements[index];
            if (element.parent != noElement && m_overlay.faded[element.parent]) {
                m_overlay.faded[index] = true;
            } else if (element.kind == ElementKind::Edge) {
                m_overlay.faded[index] = carriesNothing(element);
            } else if (isBranchNotTaken(element)) {
                m_overlay.faded[index] = true;
                if (element.open)
                    m_overlay.marks.push_back(note(element, "not taken", Color::MutedText));
            } else {
                const bool isOwner = element.kind == ElementKind::Node && element.open;
                m_overlay.faded[index] =
                    isOwner ? isSkipped(stateOf(element.node)) : skipped[index] && element.kind != ElementKind::Row;
            }
        }
    }

    /// A value is shown where its edges leave its box, and beside a graph's output.
    void addValues()
    {
        for (const Element &element : m_elements) {
            if (element.kind == ElementKind::Edge && element.from != noElement && element.output >= 0)
                m_edgesOfBox[element.from].push_back(&element);
        }
        std::set<std::tuple<int, NodeId, int>> shown;
        for (int index = 0; index < std::ssize(m_elements); ++index) {
            const Element &element = m_elements[index];
            const bool leavesBox = element.kind == ElementKind::Edge && element.from != noElement
                                   && (!m_elements[element.from].open || m_elements[element.from].node == element.node);
            if (element.output < 0 || m_overlay.faded[index] || !(leavesBox || isGraphOutput(index)))
                continue;
            const Node &source = *m_shown.find(*element.node);
            const Tensor value = m_moment.valueOf(source.output(element.output));
            if (!value || (value.handle() && !value.handleAs<TensorList>()))
                continue;
            m_overlay.unlabelled[index] = leavesBox;
            const bool isShownAtItsEnd = element.to != noElement && isGraphOutput(element.to);
            if (!isShownAtItsEnd && shown.emplace(leavesBox ? element.from : index, source.id, element.output).second)
                addBadge(badge(value, RunMoment::prefixOf(source.output(element.output)), element.noteAnchor), element,
                         leavesBox ? element.from : index);
        }
    }

    /// The outputs of one box may leave it too close together for each to have its badge. One that covered the place
    /// of another output's would be read as that output's value.
    void addBadge(Element mark, const Element &of, int box)
    {
        const auto isCovered = [&](const Element *edge) {
            const Rect place{edge->noteAnchor.x, edge->noteAnchor.y, 0, 0};
            return (edge->node != of.node || edge->output != of.output) && mark.bounds.contains(place);
        };
        if (std::ranges::any_of(m_edgesOfBox[box], isCovered))
            return;
        std::vector<Rect> &siblings = m_badgesOfBox[box];
        if (std::ranges::any_of(siblings, [&](const Rect &other) { return other.overlaps(mark.bounds); }))
            return;
        siblings.push_back(mark.bounds);
        m_overlay.marks.push_back(std::move(mark));
    }

    bool isGraphOutput(int index) const
    {
        const Element &element = m_elements[index];
        if (element.kind != ElementKind::Port || element.parent != noElement || element.output < 0)
            return false;
        const Value value = m_shown.find(*element.node)->output(element.output);
        return !element.faded && std::ranges::count(m_shown.root().results, value) > 0;
    }

    std::vector<NodeId> shownAs(const Node &node) const
    {
        return m_shown.find(node.id) ? std::vector{node.id} : m_provenance.counterparts(node.id, m_shownStage);
    }

    /// The box of a loop, of a frame, or of one region; noElement if it is not on show.
    int boxOf(const Node &node, const Region *region) const
    {
        for (const NodeId id : shownAs(node)) {
            const int element = m_picture.find(id);
            if (element == noElement || m_elements[element].node != id)
                continue;
            const Role role = roleOf(*m_shown.find(id));
            if (role == Role::LoopCond)
                return scopeAround(element);
            if (role == Role::Loop)
                return element;
            for (int inner = element; region && inner < std::ssize(m_elements); ++inner) {
                if (m_elements[inner].node == id && m_elements[inner].regionIndex == region->index())
                    return inner;
            }
        }
        return noElement;
    }

    int scopeAround(int element) const
    {
        while (element != noElement && m_elements[element].kind != ElementKind::Scope)
            element = m_elements[element].parent;
        return element;
    }

    void addIteration(const StackEntry &entry)
    {
        const int box = entry.iteration ? boxOf(*entry.node, entry.region) : noElement;
        if (box == noElement || !m_elements[box].open)
            return;
        const bool isFunction = entry.region && entry.region->kind == RegionKind::Function && !iterates(*entry.node);
        m_overlay.marks.push_back(note(m_elements[box],
                                       fmt::format("{} {}", isFunction ? "element" : "iteration", *entry.iteration),
                                       Color::Loop));
    }

    /// A stage that still has the loop says which iteration the present copy stands for.
    void addUnrolledIterations()
    {
        if (!m_moment.node || m_isOwnStage)
            return;
        for (const UnrolledTrip &trip : m_moment.node->trips) {
            if (const Node *loop = m_provenance.find(trip.loop))
                addIteration({.iteration = trip.iteration, .node = loop});
        }
    }

    /// Says why a body has no values.
    void addEndedLoops()
    {
        const Program &program = m_moment.machine.program();
        for (const Block &block : program.blocks) {
            const Node *loop = block.kind == Block::Kind::Frame ? block.anchor : block.region->owner;
            const bool isBody = block.kind == Block::Kind::Frame || block.region->kind == RegionKind::Body;
            if (!isBody || stateOf(loop->id) != NodeState::Done
                || std::ranges::count(m_moment.stack, loop, &StackEntry::node) > 0)
                continue;
            if (const int box = boxOf(*loop, nullptr); box != noElement && m_elements[box].open)
                m_overlay.marks.push_back(note(m_elements[box], "ended", Color::MutedText));
        }
    }

    void addCurrent()
    {
        if (!m_moment.node)
            return;
        const Event &event = m_moment.machine.event();
        const bool begins =
            !m_moment.hasFailed() && (event.kind == Event::Kind::Branch || event.kind == Event::Kind::Iteration);
        const Region *branch =
            begins && event.kind == Event::Kind::Branch ? m_moment.node->regions[event.index] : nullptr;
        int element = begins && (m_isOwnStage || !branch) ? boxOf(*m_moment.node, branch) : noElement;
        if (const std::vector<NodeId> nodes = shownAs(*m_moment.node); element == noElement && !nodes.empty())
            element = m_picture.find(nodes.front());
        if (element != noElement)
            m_overlay.marks.push_back(ring(m_elements[element], m_moment.hasFailed() ? Color::Fault : Color::Current));
    }

    const RunMoment &m_moment;
    const DisplayList &m_picture;
    const std::vector<Element> &m_elements;
    const Graph &m_shown;
    const Provenance &m_provenance;
    const bool m_isOwnStage;
    Stage m_shownStage = Stage::After;
    std::map<int, std::vector<Rect>> m_badgesOfBox;
    std::map<int, std::vector<const Element *>> m_edgesOfBox;
    Overlay m_overlay;
};

std::string briefElement(const Tensor &tensor, int64_t index)
{
    const bool isPlainFloat = isFloat(tensor.dtype()) && std::isfinite(tensor.toDouble(index));
    return isPlainFloat ? fmt::format("{:.4g}", tensor.toDouble(index)) : elementText(tensor, index);
}

} // namespace

std::string briefText(const Tensor &tensor, size_t longest)
{
    if (const std::string rows = rowsText(tensor); !rows.empty())
        return characterCount(rows) <= longest ? rows : rows.substr(0, rows.find(','));
    if (isHandle(tensor.dtype()))
        return shortened(printable(summarize(tensor)), longest);
    if (tensor.rank() == 0)
        return shortened(printable(briefElement(tensor, 0)), longest);

    std::string text;
    int64_t listed = 0;
    const auto list = [&](size_t room) {
        for (listed = 0; listed < tensor.size(); ++listed) {
            const std::string next = (listed > 0 ? ", " : "") + printable(briefElement(tensor, listed));
            if (text.size() + next.size() > room)
                break;
            text += next;
        }
    };
    const size_t brackets = tensor.rank();
    if (std::ranges::count(tensor.dims(), 1) + 1 >= tensor.rank() && longest > 2 * brackets) {
        list(longest - 2 * brackets);
        if (listed == tensor.size())
            return std::string(brackets, '[') + text + std::string(brackets, ']');
    }
    const std::string shape = absl::StrJoin(tensor.dims(), "×");
    text = shape + ": ";
    list(longest - 2);
    constexpr size_t minRoomForElements = 24;
    if (longest < minRoomForElements || listed == 0)
        return tensor.rank() == 1 ? shape + " values" : shape;
    return listed == tensor.size() ? text : text + " …";
}

Overlay overlayOf(const RunMoment &moment, const DisplayList &picture, const Graph &shown, const Provenance &provenance)
{
    return OverlayMaker(moment, picture, shown, provenance).make();
}

void markBreakpoints(std::span<const Breakpoint> breakpoints, const DisplayList &picture, const Graph &shown,
                     Overlay &overlay)
{
    for (const Breakpoint &breakpoint : breakpoints) {
        const Node *node = breakpoint.node.empty() ? nullptr : findNodeNamed(shown, breakpoint.node);
        if (!node || picture.find(node->id) == noElement)
            continue;
        const Point corner = picture.elements[picture.find(node->id)].bounds.topLeft();
        const Rect dot = Rect{corner.x + 1, corner.y + 1, 0, 0}.grownBy(4.5);
        const Paint fill{breakpoint.isEnabled ? Color::Fault : Color::Edge};
        overlay.marks.push_back({.bounds = dot, .primitives = {RoundedBox{dot, 4.5, fill, {Color::Canvas}}}});
    }
}

} // namespace switchyard
