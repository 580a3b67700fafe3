#include "core/dialects/tensorflow/ops/saved_state.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/op.h"
#include "core/support/inability.h"

namespace switchyard {
namespace {

/// The cause and the remedy.
constexpr std::string_view loadFailureAttribute = "_switchyard_load_failure";

} // namespace

bool isAnonymousVariable(const Node &node)
{
    constexpr std::string_view reservedName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
    return node.attributeOr<std::string>("shared_name", "") == reservedName;
}

bool isTable(const Node &node)
{
    return isTensorFlowOp(node) && node.op.name().find("HashTable") != std::string::npos && opOf(node).evaluate;
}

bool isStaticTable(const Node &node)
{
    return isTable(node) && node.op.name().find("Mutable") == std::string::npos;
}

void markLoadFailure(Node &node, const Diagnostic &why)
{
    node.attributes.erase(savedValueAttribute);
    node.attributes.erase(savedEntriesAttribute);
    node.attributes.set(loadFailureAttribute, std::vector{why.cause, why.remedy.text()});
}

std::optional<Diagnostic> loadFailureOf(const Node &node)
{
    if (!node.attributes.find(loadFailureAttribute))
        return std::nullopt;
    const auto &why = node.attribute<std::vector<std::string>>(loadFailureAttribute);
    return Diagnostic{.node = node.name, .cause = why[0], .remedy = why[1]};
}

void requireLoaded(const Node &node)
{
    if (const std::optional<Diagnostic> failure = loadFailureOf(node))
        throw Inability(*failure);
}

} // namespace switchyard
