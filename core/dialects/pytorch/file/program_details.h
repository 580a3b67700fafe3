#pragma once

#include "core/graph/input_conditions.h"

namespace switchyard::pytorch {

class ProgramDetails : public ConditionalDetails {
public:
    std::shared_ptr<ConditionalDetails> copy() const override { return std::make_shared<ProgramDetails>(*this); }
    Metadata modelMetadata() const override { return ofModel; }
    Metadata nodeMetadata(NodeId node) const override;
    std::vector<SourceModule> modulesOf(NodeId node) const override;
    std::vector<SourceLine> tracebackOf(NodeId node) const override;

    Metadata ofModel;
    /// As the file has it. The nodes that the reader adds share that of the node that they serve.
    std::map<NodeId, std::shared_ptr<const Metadata>> ofNodes;
};

inline constexpr std::string_view moduleStackKey = "nn_module_stack";
inline constexpr std::string_view stackTraceKey = "stack_trace";

} // namespace switchyard::pytorch
