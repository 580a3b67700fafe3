#include "core/dialects/pytorch/file/program_details.h"

#include <absl/strings/str_split.h>

namespace switchyard::pytorch {

Metadata ProgramDetails::nodeMetadata(NodeId node) const
{
    const auto found = ofNodes.find(node);
    return found == ofNodes.end() || !found->second ? Metadata() : *found->second;
}

std::vector<SourceModule> ProgramDetails::modulesOf(NodeId node) const
{
    std::vector<SourceModule> modules;
    const std::string stack = valueOf(nodeMetadata(node), moduleStackKey);
    for (const auto entry : absl::StrSplit(stack, ';')) {
        // Each is "key,path,class". Inside a subgraph, a strict export names the whole model once more.
        const std::vector<std::string> fields = absl::StrSplit(entry, ',');
        if (fields.size() == 3 && fields[1] != "_export_root" && !fields[1].starts_with("_empty_nn_module_stack"))
            modules.push_back({fields[1], fields[2]});
    }
    return modules;
}

std::vector<SourceLine> ProgramDetails::tracebackOf(NodeId node) const
{
    return parseTraceback(valueOf(nodeMetadata(node), stackTraceKey));
}

} // namespace switchyard::pytorch
