#pragma once

#include "core/exec/run.h"
#include "core/pipeline/conversion.h"

namespace switchyard::test {

/// A text GraphDef from a shorthand with one node on each line, or between semicolons:
///
///     x: float[2]            an input of dtype float, int or bool; a scalar with no shape
///     two = 2.0 ^pivot       a constant: 2.0, 2 or true
///     y = Mul x two:0 ^z     any op, with its data and control inputs
///     e = Enter x @loop      an Enter of that frame; @@loop makes it constant
///     c = Cast x DstT=DT_INT32   with an attribute that is a dtype, an integer or a string
std::string graphDefText(std::string_view shorthand);

std::shared_ptr<const Model> modelFromShorthand(std::string_view shorthand);

/// With every stage kept, and the verifier run after each pass.
std::shared_ptr<const Conversion> convertChecked(std::shared_ptr<const Model> model, const ModelOptions &options = {});

/// The converted model, written as a GraphDef and read again.
std::shared_ptr<const Conversion> writtenAndReread(const Conversion &conversion);

struct OnnxLowering {
    Graph graph;
    PassReport report;
};

/// A copy of a TensorFlow graph after that one pass.
OnnxLowering loweredCopy(const Graph &graph);

/// What `print` shows, without the comments.
std::string listingOf(const Graph &graph);

/// "2 If, 1 While": the control flow at all depths, both forms of it.
std::string controlFlowOf(const Graph &graph);

/// The results, such as "3; [1, 2]", or "error: " and the first sentence of the cause.
std::string outcomeOf(const Graph &graph, const Feeds &feeds);

/// Feeds that give the boolean inputs each combination of values, and the integer inputs 0, 1 and 3.
std::vector<Feeds> feedsForEveryBranch(const Graph &graph);

/// "" if all stages, and the written file, have the outcome of `before` on each of those feeds.
std::string firstDisagreement(const Conversion &conversion);

} // namespace switchyard::test
