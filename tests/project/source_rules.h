#pragma once

// These patterns stand apart from their suite, because moc misreads raw strings that hold quotes.

#include "core/ops/registry.h"
#include "tests/support/paths.h"

#include <QFile>
#include <QRegularExpression>
#include <QSet>

namespace switchyard::test {

/// The first place at which code outside a dialect knows of one; "" if there is none.
inline QString findKnowledgeOfDialects(QString code)
{
    static const QRegularExpression comment("//.*");
    static const QRegularExpression test(
        R"(op\.(name|domain)\(\)\s*([!=]=\s*"|\.(starts_with|ends_with|find))|(TensorFlow|Onnx)(Op|Node)\b)"
        R"(|(tensorFlow|onnx)(Op|Domain)\b|[!=]=\s*&?(tensorFlow|onnx)Dialect)");
    static const QRegularExpression colour(R"(category\s*[!=]=|switch \(.*category)");
    static const QRegularExpression word(R"re("([A-Za-z_][\w>]*)")re");
    static const QSet<QString> opNames = [] {
        QSet<QString> names;
        for (const Op &op : OpRegistry::instance().all()) {
            // Many of PyTorch's are ordinary words, such as "max" and "index". Remedies write IF for a name.
            if (op.dialect && op.id.name() != "IF"
                && op.id.name().find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos)
                names << QString::fromStdString(op.id.name());
        }
        return names;
    }();
    code.remove(comment);
    if (const auto found = test.match(code); found.hasMatch())
        return found.captured();
    if (const auto found = colour.match(code); found.hasMatch())
        return found.captured();
    for (const QRegularExpressionMatch &found : word.globalMatch(code)) {
        // A label of the window, such as "Size", and the default for a node's name are words for people.
        const QString before = code.left(found.capturedStart());
        if (opNames.contains(found.captured(1)) && !before.endsWith("tr(") && !before.endsWith("std::string &name = "))
            return found.captured();
    }
    return {};
}

/// The first string in the code that spells one of our flags or commands; "" if there is none.
inline QString findCommandLine(const QString &code)
{
    // Comments and characters are matched too, so that a quote inside one starts no string.
    static const QRegularExpression token(R"re(//.*|'(?:[^'\\]|\\.)'|"((?:[^"\\\n]|\\.)*)")re");
    static const QRegularExpression ours = [] {
        QFile file(sourcePath("tests/app/promised_flags.txt"));
        if (!file.open(QIODevice::ReadOnly))
            qFatal("cannot read %s", qPrintable(file.fileName()));
        QStringList flags = {"--help", "--\\{", "switchyard [a-z]+"};
        for (const QRegularExpressionMatch &flag : QRegularExpression("--[a-z-]+").globalMatch(QString(file.readAll())))
            flags << flag.captured();
        return QRegularExpression("(" + flags.join('|') + R"(| -o)(?![\w-]))");
    }();
    for (const QRegularExpressionMatch &found : token.globalMatch(code)) {
        if (found.captured(1).contains(ours))
            return found.captured();
    }
    return {};
}

} // namespace switchyard::test
