#pragma once

#include "core/dialects/tensorflow/lowering/uses.h"

#include <optional>

namespace switchyard::lowering {

/// A loop variable that is a new list, and gets its next element in each iteration. The elements can then be a scan
/// output. Any other form costs the square of the iterations, since ONNX copies a tensor or a sequence to change it.
///
/// The body may read the two newest elements, as a decoder does, because those are at hand without the list:
///
///     list = write(new, 0, start)                     last = start
///     for i in range(n):                              for i in range(n):
///         row = f(read(list, i))         becomes          last = f(last)
///         list = write(list, i + 1, row)                  yield last
struct ScannedList {
    /// The loop's output.
    Value output;
    const Node *maker = nullptr;
    /// The op that writes element 0 before the loop, if one does.
    const Node *opening = nullptr;
    const Node *write = nullptr;
    /// The ops that read what `write` wrote in this iteration, and those that read the element before it.
    std::vector<const Node *> readsOfNewest;
    std::vector<const Node *> readsOfPrevious;
};

/// Nothing unless `output` is that of such a variable.
std::optional<ScannedList> findScannedList(Value output, const Uses &uses);

} // namespace switchyard::lowering
