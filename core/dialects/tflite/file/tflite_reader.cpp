#include "core/dialects/readers.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tflite/file/graph_importer.h"
#include "core/dialects/tflite/file/resources.h"
#include "core/graph/walk.h"
#include "core/ops/verifier.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

using namespace tflite;

class TfliteDetails : public FileDetails {
public:
    explicit TfliteDetails(Metadata metadata) : m_metadata(std::move(metadata)) {}

    Metadata modelMetadata() const override { return m_metadata; }

private:
    Metadata m_metadata;
};

SignatureData chooseSignature(const ModelData &data, const std::string &asked, Diagnostics &warnings)
{
    const std::vector<std::string> keys = transformed(data.signatures, &SignatureData::key);
    const auto found = std::ranges::find(keys, asked.empty() ? "serving_default" : asked);
    if (found != keys.end())
        return data.signatures[found - keys.begin()];
    const Remedy choices = keys.empty() ? Remedy("It has none, so leave out {}.", Setting::Signature)
                                        : "Choose " + quotedList(keys, 20) + Remedy(" with {}.", Setting::Signature);
    if (!asked.empty())
        throw Error(fmt::format("The model has no signature '{}'.", asked), choices);
    if (keys.size() > 1)
        warnings.push_back(
            {.cause = fmt::format("The model has {} signatures, and this is '{}'.", keys.size(), printable(keys[0])),
             .remedy = choices});
    return keys.empty() ? plainSignature(data, 0) : data.signatures[0];
}

ModelFile importSound(const ModelData &data, const SignatureData &signature, int64_t maxNodes)
{
    ModelFile model = importGraph(data, signature, maxNodes);
    findControlFlowFaults(model.graph, model.faults);
    if (model.faults.empty()) {
        typeVariables(model.graph);
        keepOrderOfEffects(model.graph);
    }
    return model;
}

/// A model whose resources cannot be set up still opens, but what needs them is neither run nor written.
void callOnce(ModelFile &model, const ModelData &data, int subgraph, int64_t maxNodes)
{
    try {
        ModelFile init = importSound(data, plainSignature(data, subgraph), maxNodes);
        requireNoFaults(init.faults);
        initializeResources(model.graph, std::move(init.graph));
    } catch (const Error &error) {
        const Diagnostic why = {.cause = "The subgraph of a CALL_ONCE could not be run. " + error.diagnostic().cause,
                                .remedy = "Export the model with constants as its variables' first values."};
        model.warnings.push_back(why);
        for (Node *node : nodesWithin(model.graph.root())) {
            if (node->inputs.empty() && node->outputCount() == 1 && node->outputs[0].dtype == DType::Resource)
                markLoadFailure(*node, why);
        }
    }
}

/// Signatures share their variables, but we read only one, in which a variable that it never writes is a constant.
void warnOfOtherWriters(ModelFile &model, const ModelData &data, int subgraph, int64_t maxNodes)
{
    std::map<std::string, bool> onlyRead = usedVariables(model.graph);
    std::erase_if(onlyRead, [](const auto &variable) { return variable.second; });
    for (const SignatureData &other : data.signatures) {
        if (onlyRead.empty() || other.subgraph == subgraph)
            continue;
        std::vector<std::string> names;
        for (const auto &[name, mayBeWritten] : usedVariables(importGraph(data, other, maxNodes).graph)) {
            if (mayBeWritten && onlyRead.erase(name) > 0)
                names.push_back(name);
        }
        if (!names.empty())
            model.warnings.push_back(
                {.cause = fmt::format("The signature '{}' may write {}, but this one sees only the first value.",
                                      printable(other.key), quotedList(names, 3)),
                 .remedy = Remedy("To feed another, name its READ_VARIABLE in {}.", Setting::Inputs)});
    }
}

} // namespace

ModelFile readTflite(const ReadRequest &request)
{
    ModelData data = decodeModel(request.content);
    Diagnostics warnings;
    const SignatureData signature = chooseSignature(data, request.options.signature, warnings);
    ModelFile model = importSound(data, signature, request.options.maxNodes);
    model.warnings = std::move(warnings);
    model.signatures = transformed(data.signatures, &SignatureData::key);
    std::ranges::sort(model.signatures);
    std::set<int64_t> called;
    for (const OperatorData &op : data.subgraphs[signature.subgraph].operators) {
        const auto *init = op.name == "CALL_ONCE" ? std::get_if<int64_t>(op.options.find("init_subgraph")) : nullptr;
        if (init && model.faults.empty() && called.insert(*init).second)
            callOnce(model, data, static_cast<int>(*init), request.options.maxNodes);
    }
    warnOfOtherWriters(model, data, signature.subgraph, request.options.maxNodes);
    model.graph.fileDetails = std::make_shared<TfliteDetails>(std::move(data.metadata));
    return model;
}

} // namespace switchyard
