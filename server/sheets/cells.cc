#include "sheets/cells.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace sonde::sheets {
namespace {

constexpr std::array<std::string_view, 7> kSpaces = {" ", "\t", "\r", "\n", "\u00a0", "\u202f", "\u3000"};

std::optional<double> PlainNumber(std::string_view text) {
  double value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last || !std::isfinite(value)) return std::nullopt;
  return value;
}

// Whether `whole` is a first group of one to three digits, then groups of three, with one separator throughout.
bool IsGrouped(std::string_view whole, char other_mark) {
  if (whole.starts_with('-')) whole.remove_prefix(1);
  const std::size_t first = whole.find_first_not_of("0123456789");
  if (first < 1 || first > 3 || whole[0] == '0' || (whole.size() - first) % 4 != 0) return false;
  const char separator = whole[first];
  if (separator != other_mark && separator != ' ' && separator != '\'') return false;
  for (std::size_t i = first; i < whole.size(); ++i) {
    if ((i - first) % 4 == 0 ? whole[i] != separator : !absl::ascii_isdigit(whole[i])) return false;
  }
  return true;
}

}  // namespace

bool HasName(const v1::SessionSpec& spec, const std::string& name) {
  const auto named = [&](const auto& each) { return each.name() == name; };
  return std::ranges::any_of(spec.parameters(), named) || std::ranges::any_of(spec.responses(), named);
}

std::string OwnHeading(const v1::SessionSpec& spec, std::string column) {
  while (HasName(spec, column)) column.insert(0, "sonde_");
  return column;
}

std::vector<std::string> ValueNames(const v1::Response& response) {
  if (!response.has_axis()) return {response.name()};
  std::vector<std::string> names;
  for (const double position : response.axis().values()) {
    names.push_back(fmt::format("{}[{}]", response.name(), position + 0.0));
  }
  return names;
}

std::string_view Trim(std::string_view text) {
  const auto visible = [](char c) { return c > ' ' && c <= '~'; };
  while (!text.empty() && !(visible(text.front()) && visible(text.back()))) {
    const std::size_t before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
    if (text.size() == before) break;
  }
  return text;
}

std::string FoldLabel(std::string_view text) {
  const std::string terminated(text);
  const std::unique_ptr<void, decltype(&std::free)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(terminated.c_str())), std::free);
  std::string key = folded ? static_cast<const char*>(folded.get()) : terminated;
  std::erase_if(key, absl::ascii_isspace);
  return key;
}

std::string FoldName(std::string_view text) {
  std::string key;
  for (const char c : FoldLabel(text)) {
    const bool sign = c == '-' && key.ends_with('[');  // head[-1] is not head[1]
    if (sign || (c != '_' && c != '-')) key += c;
  }
  return key;
}

bool LooksLikeFormula(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' \n");
  return first != std::string_view::npos && std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

std::optional<double> ParseNumber(std::string_view text, char mark) {
  text = Trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char other_mark = mark == '.' ? ',' : '.';
  if (text.find(other_mark) == std::string_view::npos) {
    if (const std::optional<double> value = PlainNumber(text)) return value;
  }

  std::string plain = absl::StrReplaceAll(
      std::string(text), {{"\u2212", "-"}, {"\u00a0", " "}, {"\u202f", " "}, {"\u2009", " "}, {"\u2019", "'"}});
  std::string whole = plain.substr(0, plain.find(mark));
  const std::string fraction = plain.substr(whole.size());
  if (IsGrouped(whole, other_mark)) std::erase_if(whole, [](char c) { return c != '-' && !absl::ascii_isdigit(c); });
  plain = whole + fraction;
  if (plain.find(other_mark) != std::string::npos) return std::nullopt;
  std::ranges::replace(plain, mark, '.');
  return PlainNumber(plain);
}

bool IsNumber(std::string_view text) { return ParseNumber(text, '.') || ParseNumber(text, ','); }

Word ParseWord(std::string_view text) {
  static constexpr std::array<std::string_view, 11> kMissing = {"missing", "lost", "na", "n/a",    "n.a.",  "#n/a",
                                                                "nan",     "null", "-",  "\u2013", "\u2014"};
  const std::string word = FoldLabel(text);
  if (word == "failed" || word == "fail") return Word::kFailed;
  if (word == "infeasible") return Word::kInfeasible;
  return std::ranges::find(kMissing, word) == kMissing.end() ? Word::kOther : Word::kMissing;
}

}  // namespace sonde::sheets
