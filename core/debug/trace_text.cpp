// Spells a trace's events, as JSON and as a table.

#include "core/debug/array_rows.h"
#include "core/debug/trace.h"
#include "core/io/tensor_json.h"
#include "core/ops/values/dataset.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <utility>

namespace switchyard {
namespace {

template <class Item>
std::string joined(int64_t count, Item item)
{
    std::string text;
    for (int64_t index = 0; index < count; ++index)
        text.append(index > 0 ? ", " : "").append(item(index));
    return text;
}

std::string withinText(const Iterations &within)
{
    return "[" + absl::StrJoin(within, ", ") + "]";
}

std::string dataJson(const Tensor &value, int64_t maxData)
{
    if (value.size() <= maxData || value.handle())
        return tensorJsonText(value);
    return fmt::format(R"({{"dtype": "{}", "shape": [{}]}})", dtypeName(value.dtype()),
                       absl::StrJoin(value.dims(), ", "));
}

std::string slotsJson(const TensorSlots &slots, int64_t maxData)
{
    AllocationLimit::check(slots.size(), sizeof(Tensor));
    return "[" + joined(slots.size(), [&](int64_t i) { return valueJsonText(slots[i], maxData); }) + "]";
}

std::string variablesJson(const TraceEvent &event, int64_t maxData)
{
    // A list is only named: in full, it would make a trace grow with the square of the iterations.
    return joined(std::ssize(event.values),
                  [&](int64_t i) { return jsonQuoted(event.names[i]) + ": " + dataJson(event.values[i], maxData); });
}

std::string valuesText(const TraceEvent &event)
{
    const auto textOf = [](const Tensor &value) {
        return value.handleAs<TensorList>() ? rowsText(value) : shortened(summarize(value, 8), 100);
    };
    return joined(std::ssize(event.values), [&](int64_t i) {
        return event.shown.empty() ? textOf(event.values[i])
                                   : event.shown[i].first + " = " + textOf(event.shown[i].second);
    });
}

std::string arrivalText(const TraceEvent &event)
{
    // In the order of Way. The outcome names what read a constant.
    const std::string reader = event.outcome.empty() ? "which is an output" : "and read by " + event.outcome;
    const std::string texts[] = {"made here, from inputs that hold none", "fed to this input",
                                 "held by this constant, " + reader, "saved with this variable",
                                 "left in the variable, from operands that hold none"};
    static_assert(std::size(texts) == static_cast<size_t>(SpecialArrival::Way::Written) + 1);
    return texts[static_cast<int>(event.way)];
}

std::string row(std::string_view event, const std::string &node, const std::string &within, const std::string &what)
{
    std::string text = fmt::format("{:<12}{:<28} {:<9} {}", event, printable(node), within, printable(what));
    return text.erase(text.find_last_not_of(' ') + 1);
}

} // namespace

std::string valueJsonText(const Tensor &value, int64_t maxData)
{
    if (!value)
        return "null";
    std::string text = dataJson(value, maxData);
    if (const auto *list = value.handleAs<TensorList>(); list && std::cmp_less_equal(list->items.size(), maxData))
        text.insert(text.size() - 1, ", \"items\": " + slotsJson(list->items, maxData));
    if (const auto *drawn = value.handleAs<DrawnDataset>()) {
        const std::string elements = joined(
            drawn->elements.size(), [&](int64_t i) { return slotsJson(listOf(drawn->elements[i]).items, maxData); });
        text.insert(text.size() - 1, fmt::format(R"(, "elements": [{}], "ended": {})", elements,
                                                 drawn->ending ? jsonQuoted(endingText(*drawn->ending)) : "null"));
    }
    return text;
}

std::string traceJson(const TraceEvent &event, int64_t maxData)
{
    const auto line = [&event](std::string_view kind, const std::string &rest) {
        return fmt::format(R"({{"event": "{}", "node": {}, "within": {}{}}})", kind, jsonQuoted(event.node),
                           withinText(event.within), rest);
    };
    switch (event.kind) {
    case TraceEvent::Kind::Branch:
        return line("branch", fmt::format(R"(, "taken": "{}")", event.outcome));
    case TraceEvent::Kind::Iteration:
        return line("iteration",
                    fmt::format(R"(, "index": {}, "values": {{{}}})", event.index, variablesJson(event, maxData)));
    case TraceEvent::Kind::LoopEnd:
        return line("loop_end", fmt::format(R"(, "iterations": {})", event.index));
    case TraceEvent::Kind::Element:
        return line("element", fmt::format(R"(, "index": {}, "values": {}, "kept": {})", event.index,
                                           slotsJson(TensorSlots(event.values), maxData), event.kept));
    case TraceEvent::Kind::StreamEnd:
        return line("stream_end", fmt::format(R"(, "elements": {}, "reason": "{}")", event.index, event.outcome));
    case TraceEvent::Kind::Watch:
        return line("watch", ", \"value\": " + valueJsonText(event.values.front(), maxData));
    case TraceEvent::Kind::Infinity:
        return line("inf", "");
    case TraceEvent::Kind::NaN:
        break;
    }
    return line("nan", "");
}

std::string traceHeading()
{
    return row("EVENT", "NODE", "WITHIN", "WHAT");
}

std::string traceRow(const TraceEvent &event)
{
    const auto line = [&event](std::string_view kind, const std::string &what) {
        return row(kind, event.node, event.within.empty() ? "" : withinText(event.within), what);
    };
    switch (event.kind) {
    case TraceEvent::Kind::Branch:
        return line("branch", event.outcome);
    case TraceEvent::Kind::Iteration:
        return line("iteration", fmt::format("{}: {}", event.index, valuesText(event)));
    case TraceEvent::Kind::LoopEnd:
        return line("loop end", "after " + counted(event.index, "iteration")
                                    + (event.values.empty() ? "" : ": " + valuesText(event)));
    case TraceEvent::Kind::Element:
        return line("element", fmt::format("{}: {}{}", event.index, valuesText(event), event.kept ? "" : " (refused)"));
    case TraceEvent::Kind::StreamEnd:
        return line("stream end", fmt::format("after {}: {}", counted(event.index, "element"), event.outcome));
    case TraceEvent::Kind::Watch:
        return line("watch", valuesText(event));
    case TraceEvent::Kind::Infinity:
        return line("infinity", arrivalText(event));
    case TraceEvent::Kind::NaN:
        break;
    }
    return line("NaN", arrivalText(event));
}

} // namespace switchyard
