#include "core/graph/refusal_text.h"

#include "core/support/text.h"

#include <fmt/format.h>

#include <utility>

namespace switchyard {
namespace {

/// Lists them by op and cause, with each remedy once.
Diagnostic listRefusals(const std::vector<Refusal> &refusals, std::string_view verdict)
{
    constexpr size_t maxRemedies = 8;
    std::map<std::pair<std::string, std::string>, std::vector<std::string>> nodesByCauseAndOp;
    std::vector<Remedy> remedies;
    for (const Refusal &refusal : refusals) {
        nodesByCauseAndOp[{refusal.cause, refusal.op}].push_back(refusal.nodeName);
        if (!refusal.remedy.empty() && remedies.size() < maxRemedies
            && std::ranges::count(remedies, refusal.remedy) == 0)
            remedies.push_back(refusal.remedy);
    }
    Diagnostic message = {.cause = fmt::format("{} {}", counted(std::ssize(refusals), "node"), verdict)};
    char separator = ':';
    for (const auto &[key, nodes] : nodesByCauseAndOp) {
        message.cause += fmt::format("{} {} {}, because {}", std::exchange(separator, ';'), key.second,
                                     quotedList(nodes, 2), key.first);
    }
    message.cause += '.';
    for (const Remedy &remedy : remedies)
        message.remedy += (message.remedy.empty() ? "" : " ") + remedy;
    return message;
}

} // namespace

Refusal refusalOf(const Node &node, const Error &error)
{
    std::string cause = error.diagnostic().cause;
    if (cause.ends_with('.'))
        cause = "of this: " + cause.substr(0, cause.size() - 1);
    return {node.id, node.name, node.op.name(), std::move(cause), error.diagnostic().remedy};
}

Diagnostic describeMisfits(const std::vector<Refusal> &refusals)
{
    return listRefusals(refusals, "cannot be made to fit");
}

Diagnostic describeRefusals(const std::vector<Refusal> &refusals)
{
    Diagnostic message = listRefusals(refusals, "cannot be lowered to ONNX");
    message.remedy += message.remedy.empty() ? "" : " ";
    message.remedy += Remedy("With {}, convert keeps such ops in a domain of their own.", Setting::Partial);
    return message;
}

} // namespace switchyard
