#pragma once

// A model that was traced from code holds only the path that its example took. Its file may say on which sizes that
// path is the right one, and a run on any others is refused, since it could succeed with a wrong answer.

#include "core/graph/feeds.h"
#include "core/graph/file_details.h"

#include <functional>

namespace switchyard {

/// A dimension of an input or, with no axis, the value of an input that is one integer.
struct InputSize {
    std::string input;
    std::optional<int> axis;
    /// What it is, if its input is pinned. Later stages no longer have that input.
    std::optional<int64_t> pinned;

    /// "x.shape[0]".
    std::string text() const;

    bool operator==(const InputSize &) const = default;
};

struct InputCondition {
    /// As Python would write it: "x.shape[0] % 2 == 0".
    std::string text;
    std::vector<InputSize> sizes;
    /// Takes a number for each of `sizes`.
    std::function<bool(const Dims &)> holds;
    /// It says no more than that two dimensions of one name are equal.
    bool followsFromNames = false;
};

/// The details of a file that has such conditions.
class ConditionalDetails : public FileDetails {
public:
    virtual std::shared_ptr<ConditionalDetails> copy() const = 0;

    std::vector<InputCondition> inputConditions;
};

std::span<const InputCondition> inputConditionsOf(const Graph &graph);

/// What a size is by its input's pin, feed or declared shape; nothing if those leave it open.
std::optional<int64_t> knownSize(const Graph &graph, const Feeds &feeds, const InputSize &size);

/// Throws Error if a condition is broken whatever the sizes that are still open may be.
void requireInputConditions(const Graph &graph, const Feeds &feeds);

/// Does the same for the inputs' pins and shapes, and notes the sizes of those that are pinned.
void settleInputConditions(Graph &graph);

} // namespace switchyard
