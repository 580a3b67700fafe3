#include "core/dialects/readers.h"
#include "core/dialects/tensorflow/file/function_library.h"
#include "core/dialects/tensorflow/file/graph_importer.h"
#include "core/dialects/tensorflow/file/origin_notes.h"
#include "core/support/failure.h"
#include "core/tensor/cast.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <cstring>

namespace switchyard {
namespace {

using Json = nlohmann::json;
using Weights = std::map<std::string, Tensor>;

/// The member, or null.
const Json &member(const Json &object, const char *key)
{
    static const Json null;
    return object.contains(key) ? object[key] : null;
}

int64_t wholeNumber(const Json &number)
{
    if (!number.is_number_integer())
        throw Error(fmt::format("The model has a {} where a whole number belongs.",
                                number.is_number() ? "fraction" : number.type_name()),
                    "Convert the model again.");
    return number.get<int64_t>();
}

/// Reads the weights of one group, whose shards are one run of bytes cut at any place.
class WeightGroup {
public:
    WeightGroup(const Json &paths, ModelFolder &folder)
    {
        std::string joined;
        for (const Json &path : paths) {
            // Otherwise a short manifest could stand for any amount of memory.
            const size_t openedBefore = folder.files().size();
            joined += folder.open(path.get<std::string>())->view();
            if (folder.files().size() == openedBefore)
                throw Error(fmt::format("The weight file '{}' is listed twice.", path.get<std::string>()),
                            "Convert the model again.");
        }
        m_bytes = FileBytes::holding(std::move(joined));
        m_rest = m_bytes->view();
    }

    Tensor take(const Json &entry)
    {
        Dims dims;
        for (const Json &dim : entry.at("shape"))
            dims.push_back(wholeNumber(dim));
        const DType dtype = dtypeOf(entry);
        const Json &quantization = member(entry, "quantization");
        if (dtype == DType::String)
            return takeStrings(dims);
        if (quantization.is_null())
            return takeNumbers(dtype, dims);
        const Tensor stored = takeNumbers(dtypeOf(quantization), dims);
        if (isFloat(stored.dtype()))
            return stored;
        const auto scale = quantization.at("scale").get<double>();
        const auto least = quantization.at("min").get<double>();
        const Tensor steps = math::cast(stored, DType::Float32);
        Tensor values = Tensor::uninitialized(DType::Float32, dims);
        std::ranges::transform(steps.values<float>(), values.mutableValues<float>().begin(), [&](float step) {
            return static_cast<float>(isFloat(dtype) ? step * scale + least : std::round(step * scale + least));
        });
        return values;
    }

private:
    static DType dtypeOf(const Json &entry)
    {
        const auto name = entry.at("dtype").get<std::string>();
        const std::optional<DType> dtype = dtypeFromName(name);
        if (!dtype || (elementSize(*dtype) == 0 && dtype != DType::String))
            throw Error(fmt::format("A weight cannot have the dtype '{}'.", name), "Convert the model again.");
        return *dtype;
    }

    std::string_view takeBytes(uint64_t count, size_t width)
    {
        if (count > m_rest.size() / width)
            throw Error("The weight files are shorter than the model says.", "Copy or download them again.");
        const std::string_view bytes = m_rest.substr(0, count * width);
        m_rest.remove_prefix(bytes.size());
        return bytes;
    }

    Tensor takeNumbers(DType dtype, const Dims &dims)
    {
        return Tensor::borrowing(dtype, dims, takeBytes(elementCount(dims), std::max<size_t>(1, elementSize(dtype))),
                                 m_bytes);
    }

    Tensor takeStrings(const Dims &dims)
    {
        std::vector<std::string> texts;
        for (int64_t left = elementCount(dims); left > 0; --left) {
            uint32_t length = 0;
            std::memcpy(&length, takeBytes(1, sizeof length).data(), sizeof length);
            texts.emplace_back(takeBytes(length, 1));
        }
        return Tensor::of(dims, texts);
    }

    std::shared_ptr<const FileBytes> m_bytes;
    std::string_view m_rest;
};

Weights readWeights(const Json &manifest, ModelFolder &folder)
{
    Weights weights;
    for (const Json &entry : manifest) {
        WeightGroup group(entry.at("paths"), folder);
        for (const Json &weight : entry.at("weights"))
            weights[weight.at("name").get<std::string>()] = group.take(weight);
    }
    return weights;
}

/// Early converters wrote a string attribute as a list of bytes.
void encodeByteLists(Json &topology)
{
    const auto encode = [](Json &text) {
        if (!text.is_array())
            return;
        std::string bytes;
        for (const Json &byte : text)
            bytes += static_cast<char>(wholeNumber(byte));
        text = absl::Base64Escape(bytes);
    };
    for (Json &node : topology["node"]) {
        if (!node.contains("attr"))
            continue;
        for (Json &value : node["attr"]) {
            if (value.contains("s"))
                encode(value["s"]);
            if (member(value, "list").contains("s"))
                std::for_each(value["list"]["s"].begin(), value["list"]["s"].end(), encode);
        }
    }
}

/// Makes GraphDefs whose constants hold their weights.
class TopologyReader {
public:
    TopologyReader(Weights weights, MessageParser &parser) : m_weights(std::move(weights)), m_detached(parser.weights)
    {
        m_detached.owner = m_held;
    }

    tf::GraphDef read(Json &topology, bool isInitializer)
    {
        encodeByteLists(topology);
        tf::GraphDef graphDef;
        parseJson(topology.dump(), graphDef, true);
        fillConstants(*graphDef.mutable_node(), isInitializer);
        for (tf::FunctionDef &function : *graphDef.mutable_library()->mutable_function())
            fillConstants(*function.mutable_node_def(), isInitializer);
        splitFusedOps(graphDef);
        return graphDef;
    }

private:
    void fillConstants(NodeDefs &nodes, bool isInitializer)
    {
        for (tf::NodeDef &node : nodes) {
            if (node.op() == "Const")
                namingNode(node.name(), [&] { fillConstant(node, isInitializer); });
        }
    }

    void fillConstant(tf::NodeDef &node, bool isInitializer)
    {
        const auto found = m_weights.find(node.name());
        if (found == m_weights.end()) {
            if (!isInitializer)
                throw Error("The weights have no value for this constant.", "Convert the model again.");
            // The converter leaves these behind where nothing needs them. If one is needed, a run says so.
            node.set_op("Placeholder");
            node.mutable_attr()->erase("value");
            return;
        }
        // TensorFlow.js has few dtypes, so a weight may be stored in another than its node's.
        tf::AttrValue &value = (*node.mutable_attr())["value"];
        const DType declared =
            decodeDType(node.attr().contains("dtype") ? node.attr().at("dtype").type() : value.tensor().dtype());
        const bool isAsStored = declared == DType::Unknown || declared == found->second.dtype();
        const Attribute &weight =
            m_held->emplace_back(isAsStored ? found->second : math::cast(found->second, declared));
        AttributeEncoder encoder(Encoding::Binary);
        value.Clear();
        encoder.encode(weight, value);
        if (value.tensor().weight_marker())
            value.mutable_tensor()->set_weight_marker(m_detached.add(encoder.weights.pieces[0]));
    }

    Weights m_weights;
    DetachedWeights &m_detached;
    std::shared_ptr<std::deque<Attribute>> m_held = std::make_shared<std::deque<Attribute>>();
};

/// From each node of the model that stands for a table, to the tensor of the initializer that is that table.
std::map<std::string, std::string> sharedTables(const Json &model, const Json &signature,
                                                const tf::GraphDef &initializer)
{
    std::map<std::string, std::string> tables;
    for (const tf::NodeDef &node : initializer.node()) {
        if (node.op().starts_with("HashTable"))
            tables[node.name()] = node.name();
    }
    for (const Json &input : member(signature, "inputs")) {
        for (const Json &output : member(member(model, "initializerSignature"), "outputs")) {
            if (input.contains("resourceId") && input["resourceId"] == member(output, "resourceId")) {
                const auto name = input.at("name").get<std::string>();
                tables[name.substr(0, name.rfind(':'))] = output.at("name").get<std::string>();
            }
        }
    }
    return tables;
}

/// Moves in the graph that fills the model's tables, so that each is filled before it is used.
void addInitializer(tf::GraphDef &graphDef, tf::GraphDef initializer, const std::map<std::string, std::string> &tables)
{
    const std::string scope = "model_initializer/";
    std::vector<std::string> fillers;
    for (tf::NodeDef &node : *initializer.mutable_node()) {
        node.set_name(scope + node.name());
        for (std::string &input : *node.mutable_input())
            input.insert(input.starts_with('^'), scope);
        if (node.op().starts_with("LookupTableImport") || node.op().starts_with("InitializeTable"))
            fillers.push_back("^" + node.name());
    }
    bool isNeeded = false;
    for (tf::NodeDef &node : *graphDef.mutable_node()) {
        if (const auto table = tables.find(node.name()); table != tables.end()) {
            node.set_op("Identity");
            node.clear_attr();
            node.add_input(scope + table->second);
            node.mutable_input()->Add(fillers.begin(), fillers.end());
            isNeeded = true;
        }
    }
    if (isNeeded) {
        graphDef.mutable_node()->MergeFrom(initializer.node());
        graphDef.mutable_library()->MergeFrom(initializer.library());
    }
}

ModelFile readModel(Json json, const ReadRequest &request)
{
    const Json &signature =
        member(json.contains("signature") ? json : member(json, "userDefinedMetadata"), "signature");
    MessageParser parser;
    TopologyReader reader(readWeights(member(json, "weightsManifest"), request.folder), parser);
    tf::GraphDef graphDef = reader.read(json.at("modelTopology"), false);
    if (member(json, "modelInitializer").contains("node")) {
        const tf::GraphDef initializer = reader.read(json["modelInitializer"], true);
        addInitializer(graphDef, initializer, sharedTables(json, signature, initializer));
    }
    ModelFile model = importGraphDef(graphDef, {}, parser, request.options);
    for (const auto &[label, key] : {std::pair("producer", "convertedBy"), std::pair("generated by", "generatedBy")}) {
        if (member(json, key).is_string())
            changeDetails(model.graph).origin.emplace_back(label, member(json, key).get<std::string>());
    }

    // TensorFlow.js lets its users name tensors, so the signature's keys are not used.
    TensorsByKey outputs;
    for (const auto &output : member(signature, "outputs").items()) {
        const std::string name = output.value().value("name", output.key());
        outputs[name] = name;
    }
    setOutputs(model.graph, outputs);
    return model;
}

} // namespace

ModelFile readTensorFlowJs(const ReadRequest &request)
{
    checkJsonSyntax(request.content.bytes);
    try {
        return readModel(Json::parse(request.content.bytes), request);
    } catch (const Json::exception &error) {
        const std::string_view message = error.what();
        throw Error(fmt::format("This is no sound TensorFlow.js model: {}.", message.substr(message.find("] ") + 2)),
                    "Convert the model again.");
    }
}

} // namespace switchyard
