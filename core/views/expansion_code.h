#pragma once

#include "core/views/code_run.h"

namespace switchyard {

/// What one node computes, in standard ops.
class ExpansionCode {
public:
    /// `inputs` has a tensor for each input whose value is known, and may be empty. Constants need not be given. With
    /// all of them known, the expansion is also run. Throws Error if the op has none, or needs to know more.
    ExpansionCode(const Node &node, Tensors inputs);

    const std::shared_ptr<const Code> &code() const { return m_code; }
    bool hasRun() const { return m_machine.has_value(); }
    /// Where the run failed, and why; nothing and "" if it did not.
    std::optional<int> failedLine() const;
    const std::string &failure() const { return m_failure; }

    /// As CodeRun's.
    LineNote noteOn(int line, size_t room) const;
    std::string describe(Value value) const;

private:
    Tensor valueOf(Value value) const;

    std::shared_ptr<const Code> m_code;
    std::optional<Machine> m_machine;
    std::string m_failure;
};

bool hasExpansion(const Node &node);

} // namespace switchyard
