#include "app/model_arguments.h"

#include "app/command_context.h"
#include "app/messages.h"
#include "core/batch/batch.h"
#include "core/dialects/onnx/file/onnx_nesting.h"
#include "core/dialects/onnx/runtimes/runtime_descriptions.h"
#include "core/pipeline/runtimes.h"
#include "core/support/parse_number.h"

#include <charconv>
#include <ranges>

namespace switchyard::app {
namespace {

std::vector<std::string> splitAtCommas(const std::vector<std::string> &lists, const std::string &flag)
{
    std::vector<std::string> names;
    for (const std::string &list : lists) {
        const size_t countBefore = names.size();
        for (const auto part : std::views::split(list, ',')) {
            const std::string_view name(part.begin(), part.end());
            if (const size_t first = name.find_first_not_of(' '); first != std::string_view::npos)
                names.emplace_back(name.substr(first, name.find_last_not_of(' ') + 1 - first));
        }
        if (names.size() == countBefore)
            throw UsageError(flag + " names no tensor.", "Write it as " + flag + " a:0,b:1.");
    }
    return names;
}

template <class Value>
std::map<std::string, Value> parseAssignments(const std::vector<std::string> &assignments, const std::string &example,
                                              Value (*parse)(const std::string &))
{
    std::map<std::string, Value> values;
    for (const std::string &assignment : assignments) {
        const size_t equals = assignment.find('=');
        if (equals == 0 || equals == std::string::npos)
            throw UsageError("'" + assignment + "' does not give a name and a value.", "Write it as " + example + ".");
        values[assignment.substr(0, equals)] = parse(assignment.substr(equals + 1));
    }
    return values;
}

Pin literalPin(const std::string &text)
{
    return Literal{text};
}

std::string asGiven(const std::string &text)
{
    return text;
}

int checkedOpset(int64_t opset)
{
    try {
        if (opset != 0)
            requireWritableOpset(opset);
    } catch (const Error &error) {
        throw UsageError(error.diagnostic());
    }
    return static_cast<int>(opset);
}

std::map<std::string, int64_t> parseTripBounds(const std::vector<std::string> &bounds)
{
    std::map<std::string, int64_t> byLoop;
    for (const std::string &bound : bounds) {
        const size_t equals = bound.rfind('=');
        const size_t start = equals == std::string::npos ? 0 : equals + 1;
        const std::optional<int64_t> trips = parseNumber<int64_t>(bound.substr(start));
        if (!trips || *trips < 0 || equals == 0)
            throw UsageError("'" + bound + "' is no number of trips.",
                             "Write it as --max-trips 16, or --max-trips while=16.");
        byLoop[bound.substr(0, start == 0 ? 0 : equals)] = *trips;
    }
    return byLoop;
}

} // namespace

Option TensorLimitArgument::option()
{
    return {"--max-tensor-bytes", &m_size, "SIZE", "The largest tensor to make, such as 512M or 16G (default: 4G)"};
}

void TensorLimitArgument::apply() const
{
    if (m_size.empty())
        return;
    size_t count = 0;
    const char *end = m_size.data() + m_size.size();
    const std::string_view unit(std::from_chars(m_size.data(), end, count).ptr, end);
    constexpr std::string_view units[] = {"", "K", "M", "G", "T"};
    const auto *found = std::ranges::find(units, unit);
    const auto shift = 10 * (found - units);
    if (found == std::end(units) || count == 0 || count > static_cast<size_t>(INT64_MAX >> shift))
        throw UsageError("--max-tensor-bytes cannot be '" + m_size + "'.",
                         "Give a number of bytes, or end it in K, M, G or T, as in 16G.");
    commandContext().maxTensorBytes = count << shift;
}

Options ModelArguments::appendedTo(Options own)
{
    const Options shared = {
        {"--outputs", &m_outputs, "A,B:1", "The tensors wanted; the rest is pruned"},
        {"--inputs", &m_inputs, "A,B:1", "Cut the graph at these tensors, and make them its inputs"},
        {"--set", &m_pins, "NAME=VALUE", "Pin an input to a constant, given as JSON; repeatable"},
        {"--shape", &m_shapes, "NAME=1,?,3",
         "Pin an input's shape, or name its dimensions, as in x=batch,?,3; repeatable"},
        {"--dim", &m_dimensions, "NAME=N|LOW..HIGH", "Pin a named dimension on every input, or bound it; repeatable"},
        {"--signature", &m_signature, "KEY",
         "The signature of a SavedModel or a TFLite model (default: serving_default)"},
        {"--op-defs", &m_opDefinitions, "FILE", "An OpList that declares custom ops; repeatable"},
        {"--max-nodes", &m_maxNodes, "N",
         "The most nodes that a model's calls or loops may expand to (default: 1000000)"},
        {"--max-nesting", &m_maxNesting, "N", "How deep ONNX subgraphs may nest (default: 100 read, 30 written)"},
        m_tensorLimit.option(),
        {"--no-fold", &m_noFold, "", "Structure the control flow, but fold nothing"},
        {"--keep-inputs", &m_keepsInputs, "", "Declare every input of the file in the result, needed or not"},
        {"--target", &m_target, "T", "The runtime to fit: onnxruntime (the default), tensorrt, flat or a JSON file"},
        {"--max-trips", &m_maxTrips, "[LOOP=]N", "Unroll a loop, assuming that it runs at most N times; repeatable"},
        {"--take", &m_takes, "IF=BRANCH", "Assume that a conditional takes then, else or a case's number; repeatable"},
        {"--state-as-io", &m_exposesState, "", "Make each variable that is written an input and an output"},
        {"--no-fuse", &m_noFuse, "", "Keep a recurrent layer as a Loop when lowering to ONNX"},
        {"--opset", &m_opset, "N", "The ONNX opset to write, from 11 on"},
    };
    for (const Option &option : shared)
        own.emplace_back(option).group = "Model options";
    return own;
}

ModelOptions ModelArguments::parsed() const
{
    if (m_maxNesting < 0 || m_maxNesting > highestNestingLimit)
        throw UsageError("--max-nesting must be between 1 and " + std::to_string(highestNestingLimit) + ".");
    commandContext().maxNesting = static_cast<int>(m_maxNesting);
    m_tensorLimit.apply();
    return {.outputs = splitAtCommas(m_outputs, "--outputs"),
            .inputs = splitAtCommas(m_inputs, "--inputs"),
            .pins = parseAssignments(m_pins, "--set is_training=false", literalPin),
            .shapes = parseAssignments(m_shapes, "--shape x=1,?,3", parseNamedShape),
            .dimensions = parseAssignments(m_dimensions, "--dim batch=1", parseDimensionRange),
            .signature = m_signature,
            .opDefinitions = {m_opDefinitions.begin(), m_opDefinitions.end()},
            .fold = !m_noFold,
            .keepInputs = m_keepsInputs,
            .maxNodes = m_maxNodes,
            .fit = {.target = m_target,
                    .maxTrips = parseTripBounds(m_maxTrips),
                    .takes = parseAssignments(m_takes, "--take cond=then", asGiven),
                    .stateAsIo = m_exposesState,
                    .fuse = !m_noFuse,
                    .opset = checkedOpset(m_opset)}};
}

Workspace ModelArguments::resolve(const std::string &model) const
{
    const ModelOptions given = parsed();
    Workspace workspace = isWorkspaceFile(model) ? loadWorkspace(model) : Workspace{.model = model};
    workspace.options = overlaid(workspace.options, given);
    // A mistake in the target shows at once, and in commands that never come to fit the model.
    runtimeFor(workspace.options.fit);
    return workspace;
}

std::shared_ptr<const Conversion> ModelArguments::open(const std::string &model, const ConvertSettings &settings,
                                                       const std::string &output) const
{
    return open(model, settings, output, Tolerates::Nothing);
}

std::shared_ptr<const Conversion> ModelArguments::openBeside(const std::string &model, const std::string &output) const
{
    return open(model, {}, output, Tolerates::UnknownPins);
}

std::shared_ptr<const Conversion> ModelArguments::inspect(const std::string &model, const ConvertSettings &settings,
                                                          const std::string &output) const
{
    return open(model, settings, output, Tolerates::Faults);
}

std::shared_ptr<const Conversion> ModelArguments::open(const std::string &model, const ConvertSettings &settings,
                                                       const std::string &output, Tolerates tolerates) const
{
    Workspace workspace = resolve(model);
    printWarnings(warningsOf(workspace, model));
    const std::shared_ptr<const Model> loaded =
        (tolerates == Tolerates::Faults ? inspectModel : loadModel)(workspace.model, workspace.options);
    for (const Paths &inputs : {Paths{model}, loaded->file.files, sideFilesOf(workspace)})
        requireNoInputAt(output, inputs);
    if (tolerates == Tolerates::UnknownPins)
        dropUnknownPins(workspace.options, parsed(), *loaded);
    auto conversion = convert(loaded, workspace.options, settings);
    printWarnings(conversion->warnings);
    return conversion;
}

void warnOfFaults(const Conversion &conversion)
{
    for (const Fault &fault : conversion.faults())
        printWarnings({fault.diagnostic});
    if (!conversion.faults().empty())
        printWarnings({{.file = conversion.model->path.string(),
                        .cause = "The model is invalid, so it is shown as it was read, and not converted."}});
}

Diagnostics warningsOf(const Workspace &workspace, const std::string &path)
{
    Diagnostics warnings = findMisspeltKeys(workspace);
    for (Diagnostic &warning : warnings)
        warning.file = path;
    return warnings;
}

Option modelOption(std::string &path)
{
    return {.names = "MODEL", .target = &path, .help = "A model file or folder, or a workspace file", .required = true};
}

} // namespace switchyard::app
