#include "tests/support/conversions.h"

#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/listing/listing.h"
#include "core/pipeline/report.h"
#include "core/pipeline/save_model.h"
#include "core/support/atomic_file.h"
#include "core/tensor/tensor_text.h"

#include <QRegularExpression>
#include <QTemporaryDir>

namespace switchyard::test {
namespace {

QString attribute(const QString &key, const QString &value)
{
    return QString(R"( attr { key: "%1" value { %2 } })").arg(key, value);
}

QString inputText(const QString &type)
{
    const QString dtype = type.startsWith("float") ? "DT_FLOAT" : type.startsWith("int") ? "DT_INT32" : "DT_BOOL";
    QString dims;
    for (QString dim : type.section('[', 1).remove(']').split(',', Qt::SkipEmptyParts))
        dims += " dim { size: " + dim.replace('?', "-1") + " }";
    return R"(op: "Placeholder")" + attribute("dtype", "type: " + dtype) + attribute("shape", "shape {" + dims + "}");
}

QString opText(const QString &op)
{
    const bool isBool = op == "true" || op == "false";
    if (!isBool && (op[0].isLetter() || op[0] == '_'))
        return "op: \"" + op + '"';
    const QString field = isBool ? "DT_BOOL bool_val" : op.contains('.') ? "DT_FLOAT float_val" : "DT_INT32 int_val";
    return R"(op: "Const")" + attribute("value", QString("tensor { dtype: %1: %2 }").arg(field, op));
}

QString argumentText(QString word)
{
    if (word.startsWith('@')) {
        const QString isConstant = attribute("is_constant", word.startsWith("@@") ? "b: true" : "b: false");
        return isConstant + attribute("frame_name", "s: \"" + word.remove('@') + '"');
    }
    if (!word.contains('='))
        return " input: \"" + word + '"';
    const QString value = word.section('=', 1);
    return attribute(word.section('=', 0, 0), value.startsWith("DT_") ? "type: " + value
                                              : value == "[]"         ? QString("shape {}")
                                              : value[0].isDigit()    ? "i: " + value
                                                                      : "s: \"" + value + '"');
}

std::filesystem::path fileIn(const QTemporaryDir &folder, const char *name)
{
    return folder.filePath(name).toStdString();
}

} // namespace

std::string graphDefText(std::string_view shorthand)
{
    QString text = "versions { producer: 38 }\n";
    for (const QString &line : QString::fromUtf8(shorthand).split(QRegularExpression("[;\n]"))) {
        const QStringList words = line.split(' ', Qt::SkipEmptyParts);
        if (words.isEmpty())
            continue;
        const bool isInput = words[0].endsWith(':');
        text += "node { name: \"" + words[0].section(':', 0, 0) + "\" "
                + (isInput ? inputText(words[1]) : opText(words[2]));
        for (const QString &word : words.mid(3))
            text += argumentText(word);
        text += " }\n";
    }
    return text.toStdString();
}

std::shared_ptr<const Model> modelFromShorthand(std::string_view shorthand)
{
    const QTemporaryDir folder;
    writeFileAtomically(fileIn(folder, "model.pbtxt"), graphDefText(shorthand));
    return loadModel(fileIn(folder, "model.pbtxt"));
}

std::shared_ptr<const Conversion> convertChecked(std::shared_ptr<const Model> model, const ModelOptions &options)
{
    return convert(std::move(model), options, {.stages = {Stage::Loops, Stage::Conds}, .verifiesPasses = true});
}

std::shared_ptr<const Conversion> writtenAndReread(const Conversion &conversion)
{
    const QTemporaryDir folder;
    saveModel(conversion, fileIn(folder, "model.pb"), {.partial = true});
    return convertChecked(loadModel(fileIn(folder, "model.pb")),
                          {.outputs = conversion.after().outputNames, .fold = conversion.options.fold});
}

OnnxLowering loweredCopy(const Graph &graph)
{
    Graph copy = graph.clone();
    PassContext context;
    lowerToOnnx(copy, context);
    return {std::move(copy), std::move(context.report)};
}

std::string listingOf(const Graph &graph)
{
    std::string text;
    for (listing::Line line : listing::listGraph(graph)) {
        line.comment.clear();
        text += line.text() + "\n";
    }
    return text;
}

std::string controlFlowOf(const Graph &graph)
{
    std::map<std::string, int64_t> counts = countOps(graph);
    std::string text;
    for (const std::string op : {"If", "Case", "While", "Switch", "Merge", "Enter"}) {
        if (const int64_t count = counts[op] + counts["Stateless" + op])
            text += (text.empty() ? "" : ", ") + std::to_string(count) + " " + op;
    }
    return text;
}

std::string outcomeOf(const Graph &graph, const Feeds &feeds)
{
    try {
        std::string text;
        for (const Tensor &result : runGraph(graph, feeds, {.maxSteps = 1'000'000}))
            text += (text.empty() ? "" : "; ") + summarize(result, 64);
        return text;
    } catch (const Error &error) {
        const std::string &cause = error.diagnostic().cause;
        // Conversion turns a dead output into an Assert, which says the same in other words.
        if (cause.find("in a branch that was not taken") != std::string::npos)
            return "error: An output is dead";
        // What follows the first sentence names iterations and inputs, which differ between stages.
        return "error: " + cause.substr(0, std::min(cause.find(". "), cause.size() - 1));
    }
}

std::vector<Feeds> feedsForEveryBranch(const Graph &graph)
{
    std::vector<Feeds> all(1);
    float nextFloat = 0.75F;
    for (const GraphInput &input : graph.inputs) {
        const ValueType &type = input.node->outputs[0];
        Dims dims = type.shape.dims();
        std::ranges::replace(dims, unknownDim, 2);
        Tensors choices = {Tensor::scalar(nextFloat += 0.5F)};
        if (type.dtype == DType::Bool)
            choices = {Tensor::scalar(false), Tensor::scalar(true)};
        else if (type.dtype == DType::Int32)
            choices = {Tensor::scalar(0), Tensor::scalar(1), Tensor::scalar(3)};
        std::vector<Feeds> extended;
        for (const Feeds &feeds : all) {
            for (const Tensor &choice : choices)
                extended.emplace_back(feeds)[input.name] = Tensor::repeatingLast(dims, choice.reshaped({1}));
        }
        all = std::move(extended);
    }
    return all;
}

std::string firstDisagreement(const Conversion &conversion)
{
    std::map<std::string, std::shared_ptr<const Graph>> graphs;
    for (const auto &[stage, graph] : conversion.stages)
        graphs[std::string(stageName(stage))] = graph;
    graphs["the written file"] = writtenAndReread(conversion)->stages.at(Stage::Before);
    graphs.erase("before");
    bool anyRan = false;
    for (const Feeds &feeds : feedsForEveryBranch(conversion.before())) {
        const std::string expected = outcomeOf(conversion.before(), feeds);
        anyRan = anyRan || !expected.starts_with("error: ");
        for (const auto &[name, graph] : graphs) {
            const std::string actual = outcomeOf(*graph, feeds);
            if (actual == expected)
                continue;
            std::string text = name + " gives " + actual + ", not " + expected + ", for";
            for (const auto &[input, value] : feeds)
                text += " " + input + "=" + summarize(value);
            return text;
        }
    }
    return anyRan ? "" : "before fails on every feed";
}

} // namespace switchyard::test
