#pragma once

#include "core/listing/line_index.h"
#include "core/pipeline/conversion.h"

namespace switchyard {

/// The lines of a stage that the conversion kept, or of one of its regions, with the model's faults in their comments.
std::vector<listing::Line> listStage(const Conversion &conversion, Stage stage, const Region *region, bool withModules);

/// A graph as a pane shows it in code. It is immutable, so threads may share it.
struct Code {
    Code(std::shared_ptr<const Graph> listed, std::vector<listing::Line> itsLines);
    Code(const Code &) = delete;
    Code &operator=(const Code &) = delete;

    const std::shared_ptr<const Graph> graph;
    const std::vector<listing::Line> lines;
    const listing::LineIndex index;

    int lineCount() const { return static_cast<int>(lines.size()); }
    std::string text() const;
    /// By line, whether its block is folded at first. In a long listing, each module is that repeats the one before.
    std::vector<bool> firstFolds() const;
    /// The innermost part of a line's code that holds this byte; null if none does.
    const listing::Mention *mentionAt(int line, size_t byte) const;
    /// What selecting a line selects; null if it has no node.
    const Node *nodeOf(int line) const;
};

/// "model.py:12: x = self.act(x)", for the innermost call that made a node of any stage; "" if the file does not say.
std::string sourceLineOf(const Conversion &conversion, const Node &node);

} // namespace switchyard
