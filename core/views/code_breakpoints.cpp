#include "core/views/code_breakpoints.h"

#include "core/graph/walk.h"
#include "core/listing/tokens.h"

#include <unordered_map>

namespace switchyard {
namespace {

using listing::Token;
using listing::Variable;

/// Passes each name and each quoted name of a condition through `replace`.
template <class Replace>
std::string withNamesReplaced(std::string_view condition, Replace replace)
{
    // These signs join the parts of a tensor's name, none of which is a variable.
    const auto isJoint = [condition](size_t at) {
        return at < condition.size() && std::string_view("./:#'").find(condition[at]) != std::string_view::npos;
    };
    std::string result;
    size_t copied = 0;
    for (const Token &token : listing::tokenize(condition)) {
        const auto divides = [&](size_t at) {
            return condition[at] == '/' && at + 1 < condition.size() && std::isdigit(uint8_t(condition[at + 1]));
        };
        const bool isWhole = !isJoint(token.begin - 1) && (!isJoint(token.end) || divides(token.end));
        if (token.kind == Token::Kind::String || (token.kind == Token::Kind::Name && isWhole)) {
            result.append(condition.substr(copied, token.begin - copied));
            result.append(replace(std::string(condition.substr(token.begin, token.end - token.begin))));
            copied = token.end;
        }
    }
    return result.append(condition.substr(copied));
}

std::string quotedName(Value value)
{
    return '"' + value.name() + '"';
}

bool runsAfter(const Node &node, const Node &other, const Graph &graph)
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    return !node.isParameter() && !constantOf(node)
           && std::ranges::find(nodes, &node) > std::ranges::find(nodes, &other);
}

} // namespace

std::optional<int> breakableLine(const Code &code, int line)
{
    const std::optional<int> parent = code.index.parentOf(line);
    const int end = code.lines[line].opensBlock() ? code.index.endOfBlock(line)
                    : parent                      ? code.index.endOfBlock(*parent)
                                                  : code.lineCount();
    for (; line < end; ++line) {
        if (code.lines[line].step)
            return line;
    }
    return std::nullopt;
}

std::map<int, std::vector<size_t>> breakpointsByLine(const Code &code, std::span<const Breakpoint> breakpoints)
{
    std::unordered_multimap<std::string_view, size_t> byName;
    for (size_t index = 0; index < breakpoints.size(); ++index) {
        if (!breakpoints[index].node.empty())
            byName.emplace(breakpoints[index].node, index);
    }
    std::map<int, std::vector<size_t>> found;
    for (const Node *node : byName.empty() ? std::vector<Node *>() : nodesWithin(code.graph->root())) {
        const auto note = [&](std::string_view name) {
            for (auto [entry, end] = byName.equal_range(name); entry != end; ++entry) {
                if (const std::optional<int> line = code.index.lineOf(node->id))
                    found[*line].push_back(entry->second);
            }
        };
        note(node->name);
        std::ranges::for_each(node->outputNames, note);
    }
    for (auto &[line, indices] : found) {
        std::ranges::sort(indices);
        indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
    }
    return found;
}

std::string conditionForRun(const Code &code, int line, std::string_view condition)
{
    if (condition.empty())
        return {};
    const ControlMap map(*code.graph);
    const std::vector<Variable> variables = code.index.variablesAt(line);
    std::string text = withNamesReplaced(condition, [&](const std::string &name) {
        const auto variable = std::ranges::find(variables, name, &Variable::name);
        if (variable == variables.end())
            return name;
        if (const Node *step = code.lines[line].step; step && runsAfter(*variable->value.node, *step, *code.graph))
            throw Error("A run computes this line before it has '" + name + "'.",
                        "Put the breakpoint on the line that assigns '" + name + "'.");
        return map.findValues(name) == Values{variable->value} ? name : quotedName(variable->value);
    });
    [[maybe_unused]] const Expression checked(text, map);
    return text;
}

std::string conditionForLine(const Code &code, int line, std::string_view condition)
{
    if (condition.find('"') == condition.npos)
        return std::string(condition);
    const std::vector<Variable> variables = code.index.variablesAt(line);
    return withNamesReplaced(condition, [&](const std::string &name) {
        for (const Variable &variable : variables) {
            if (quotedName(variable.value) == name
                && std::ranges::find(variables, variable.name, &Variable::name)->value == variable.value)
                return variable.name;
        }
        return name;
    });
}

} // namespace switchyard
