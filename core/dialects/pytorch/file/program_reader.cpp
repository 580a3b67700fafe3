// The outside of a torch.export program: its inputs, weights and outputs, and the buffers that it writes.

#include "core/dialects/pytorch/file/export_conditions.h"
#include "core/dialects/pytorch/file/graph_reader.h"
#include "core/dialects/pytorch/pytorch_dialect.h"
#include "core/dialects/readers.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/node_factory.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

using namespace pytorch;

constexpr int knownSchema = 8;

class ProgramReader {
public:
    ProgramReader(const Archive &archive, const Json &program, ModelFile &model, ProgramDetails &details)
        : m_archive(archive), m_module(program.at("graph_module")), m_model(model), m_writer(model, details),
          m_aliases(m_writer), m_reader(m_module.at("graph"), m_writer, m_aliases)
    {
    }

    void read()
    {
        const Json &signature = m_module.at("signature");
        // Inputs come first, so that they keep their names.
        for (const Json &spec : itemsOf(signature.at("input_specs"))) {
            if (spec.contains("user_input"))
                readInput(itemOf(spec.at("user_input").at("arg")));
        }
        for (const Json &spec : itemsOf(signature.at("input_specs")))
            readWeight(Union(spec));
        m_reader.readNodes();
        for (const Json &spec : itemsOf(signature.at("output_specs")))
            readOutput(Union(spec));
        for (const Weight &weight : m_weights)
            keepIfWritten(weight);
        m_writer.keepUnreadSuspects();
        for (const auto &[name, alias] : m_inputs) {
            if (alias->writesSeen > 0)
                warnOfWrittenInput(name);
        }
    }

private:
    struct Weight {
        std::string name;
        StoredTensor stored;
        Node *node;
        Alias *alias;
    };

    void readInput(const Item &item)
    {
        // An argument that was a plain number or None is fixed in the graph.
        if (item.name.empty())
            return;
        const TensorMeta meta = m_reader.metaOf(item);
        Node &node = m_writer.append(makeInput(m_model.graph, item.name, meta.type));
        node.nameOutput(0, node.name);
        GraphInput &input = m_model.graph.inputs.emplace_back(GraphInput{node.name, &node});
        if (!meta.type.shape.isFullyKnown()) {
            for (const Json &size : itemsOf(m_module.at("graph").at("tensor_values").at(item.name).at("sizes")))
                input.dimensionNames.push_back(linearSizeOf(size).value_or(LinearSize()).text());
            input.dimensionNames.resize(meta.type.shape.rank());
        }
        m_reader.bind(item, *m_inputs.emplace_back(item.name, &m_aliases.add(node.output(), meta)).second);
    }

    void readWeight(const Union &spec)
    {
        if (spec.kind == "custom_obj")
            throw Error(
                fmt::format("'{}' is a pickled object, and Switchyard unpickles nothing, since that can run any "
                            "code.",
                            printable(spec.value.at("custom_obj_name").get<std::string>())),
                "Export a model that holds only plain tensors.");
        if (spec.kind != "parameter" && spec.kind != "buffer" && spec.kind != "tensor_constant")
            return;
        const Item item = {spec.value.at("arg").at("name").get<std::string>()};
        Weight weight = {spec.value.at(spec.kind + "_name").get<std::string>()};
        weight.stored = m_archive.tensor(weight.name);
        const TensorMeta meta = m_reader.metaOf(item);
        if (meta.type.dtype != weight.stored.value.dtype() || !meta.type.shape.admits(weight.stored.value.dims()))
            failDamaged(fmt::format("the tensor '{}' is not of the type that the graph declares", weight.name));
        std::vector<size_t> &sharers = m_weightsByStorage[weight.stored.storage];
        for (const size_t index : sharers) {
            if (const Weight &other = m_weights[index]; other.stored.place == weight.stored.place) {
                m_byName[weight.name] = other.alias;
                return m_reader.bind(item, *other.alias);
            }
        }
        weight.node = m_writer.constant(weight.name, weight.stored.value).node;
        weight.alias = m_byName[weight.name] = &m_aliases.add(weight.node->output(), meta);
        if (!sharers.empty())
            Aliases::suspectSharing(*weight.alias, *m_weights[sharers[0]].alias);
        m_reader.bind(item, *weight.alias);
        sharers.push_back(m_weights.size());
        m_weights.push_back(std::move(weight));
    }

    void readOutput(const Union &spec)
    {
        if (spec.kind == "user_input_mutation")
            return warnOfWrittenInput(spec.value.at("user_input_name").get<std::string>());
        if (spec.kind == "token")
            return;
        const Json &argument = spec.value.at("arg");
        const Item item = spec.kind == "user_output" ? itemOf(argument) : Item{argument.at("name").get<std::string>()};
        if (spec.kind.ends_with("_mutation")) {
            const auto name = spec.value.at(spec.kind.substr(0, spec.kind.find('_')) + "_name").get<std::string>();
            if (!m_byName.contains(name))
                failDamaged(fmt::format("it writes to '{}', which it does not have", name));
            m_newValues[m_byName[name]] = m_aliases.read(m_reader.find(item, name));
            return;
        }
        const std::string name = fmt::format("output_{}", m_outputCount++);
        if (item.name.empty() && !item.number)
            return;
        m_model.graph.root().results.push_back(m_aliases.read(m_reader.find(item, name)));
        m_model.graph.outputNames.push_back(name);
    }

    void warnOfWrittenInput(const std::string &name)
    {
        m_model.warnings.push_back(
            {.cause = fmt::format("The program writes to its input '{}'. The outputs are right, but the new value is "
                                  "not given back.",
                                  printable(name)),
             .remedy = "If you need it, return it from forward()."});
    }

    /// A weight that is written becomes a variable, which is read at the start of a run and assigned at its end.
    void keepIfWritten(const Weight &weight)
    {
        const bool isListed = m_newValues.contains(weight.alias);
        if (!isListed && weight.alias->writesSeen == 0 && !weight.alias->spoiledBy)
            return;
        if (isListed && m_weightsByStorage[weight.stored.storage].size() > 1)
            throw Error(fmt::format("The program writes to '{}', which shares its memory with another weight.",
                                    printable(weight.name)),
                        "Give it a clone() of its own, and export the model again.");
        const Value last = isListed ? m_newValues[weight.alias] : m_aliases.read(*weight.alias);
        const Tensor &saved = weight.stored.value;
        if (last.type().dtype != saved.dtype())
            failDamaged(fmt::format("the new value of '{}' has another dtype", weight.name));
        Graph &graph = m_model.graph;
        Node &read = *weight.node;
        const std::string name = std::exchange(read.name, read.name + "/read");
        Node &variable = makeTensorFlowNode(graph, "VarHandleOp", name, {},
                                            {{"dtype", saved.dtype()},
                                             {"shape", Shape(saved.dims())},
                                             {"shared_name", name},
                                             {std::string(savedValueAttribute), saved}});
        variable.origins = {variable.id};
        variable.parent = &graph.root();
        graph.root().nodes.insert(std::ranges::find(graph.root().nodes, &read), &variable);
        setTensorFlowOp(read, "ReadVariableOp");
        read.attributes = {{"dtype", saved.dtype()}};
        read.inputs = {variable.output()};
        Node &assign = m_writer.append(makeTensorFlowNode(graph, "AssignVariableOp", name + "/write",
                                                          {variable.output(), last}, {{"dtype", saved.dtype()}}));
        assign.controlInputs = {&read};
        NodeWriter::keep(assign);
    }

    const Archive &m_archive;
    const Json &m_module;
    ModelFile &m_model;
    NodeWriter m_writer;
    Aliases m_aliases;
    GraphReader m_reader;
    std::vector<std::pair<std::string, Alias *>> m_inputs;
    std::vector<Weight> m_weights;
    std::map<std::string, std::vector<size_t>> m_weightsByStorage;
    std::map<std::string, Alias *> m_byName;
    /// What a decomposed program says that its buffers become.
    std::map<const Alias *, Value> m_newValues;
    int m_outputCount = 0;
};

Metadata describe(const Json &program)
{
    const Json &version = program.at("schema_version");
    if (version.at("major") != knownSchema)
        throw Error(fmt::format("The program has version {} of PyTorch's schema, and Switchyard reads version {}.",
                                printable(version.at("major").dump()), knownSchema),
                    "Export it with a PyTorch from 2.9 to 2.13.");
    return {{"producer", "PyTorch " + program.value("torch_version", "")},
            {"schema", fmt::format("{}.{}", knownSchema, version.at("minor").dump())}};
}

} // namespace

ModelFile readPyTorch(const ReadRequest &request)
{
    try {
        const Archive archive(request.content);
        const Json program = archive.program();
        ModelFile model = {.graph = Graph(pyTorchDialect())};
        const auto details = std::make_shared<ProgramDetails>();
        details->ofModel = describe(program);
        model.graph.fileDetails = details;
        if (const std::vector<std::string> &names = archive.programNames(); names.size() > 1)
            model.warnings.push_back(
                {.cause =
                     fmt::format("The archive holds the programs {}, and only the first is read.", quotedList(names)),
                 .remedy = "Save each with torch.export.save."});
        ProgramReader(archive, program, model, *details).read();
        details->inputConditions = readExportConditions(program, model);
        return model;
    } catch (const Json::exception &error) {
        const std::string_view what = error.what();
        failDamaged(fmt::format("its program is not as PyTorch writes it ({})", what.substr(what.find(' ') + 1)));
    }
}

} // namespace switchyard
