#pragma once

#include "core/exec/run.h"
#include "core/pipeline/conversion.h"

namespace switchyard::test {

/// A conformance case, converted with its own outputs and pins, and the feeds of its runs.
struct OpenCase {
    std::shared_ptr<const Conversion> conversion;
    std::vector<Feeds> feeds;
    /// For each run, the node that must fail, or "".
    std::vector<std::string> failingNodes;
};

/// `name` is such as "loop/collatz".
OpenCase openCase(const std::string &name, ModelOptions options = {});

/// The names of all cases in some folders, such as "loop".
std::vector<std::string> casesIn(std::initializer_list<const char *> folders);

/// From "x=[1,2] n=3".
Feeds feedsOf(const Graph &graph, std::string_view assignments);

/// The first node of that name, at any depth. There must be one.
Node &nodeNamed(const Graph &graph, std::string_view name);

} // namespace switchyard::test
