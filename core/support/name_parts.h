#pragma once

// Long names, such as "encoder/rnn/while/add", are typed by their ends and listed by the parts that tell them apart.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace switchyard {

/// Whether `ending` is the last parts of `name`, after a slash or a dot. No name is an ending of itself.
bool isEndingOf(std::string_view ending, std::string_view name);

/// The one of `names` that is `typed`, or else the one that ends so; `typed` if none does. Throws Error if several
/// do. `kind` is what they name, such as "loop".
std::string fullNameAmong(const std::string &typed, std::span<const std::string> names, std::string_view kind);

/// Throws the Error for an ending that several names have.
[[noreturn]] void failAmbiguous(std::string_view typed, std::span<const std::string> names, std::string_view kind);

/// A printable label for each name of a list, cut where the names agree:
///
///     case/rnn/bidirectional/fw/while          case/…/fw/while
///     case/rnn/bidirectional/bw/while   give   case/…/bw/while
///     tense/rnn/decoder/while                  tense/…/while
///
/// Names that differ get labels that differ, even if those must be longer than `most` characters.
std::vector<std::string> distinctLabels(std::span<const std::string> names, size_t most);

} // namespace switchyard
