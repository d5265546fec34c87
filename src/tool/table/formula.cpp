#include "tool/table/formula.hpp"

#include "settings/words.hpp"
#include "tool/base/text.hpp"
#include "tool/table/formula_tree.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

using Kind = Token::Kind;
using Index = FormulaTree::Index;

// This also bounds the depth of the parser's recursion.
constexpr size_t max_tokens = 500;

// A recursive-descent parser, with a method for each level of precedence from the loosest to the
// tightest. Each method adds nodes to the tree, and returns the index of the topmost.
class Parser {
public:
    Parser(const FormulaText &formula, const Table &table)
        : formula_(formula), table_(table), tokens_(tokens_of(formula)), tree_(formula, table) {}

    Evaluation run() {
        if (tokens_.empty())
            throw formula_.fault(formula_.start, "the formula is empty");
        if (tokens_.size() > max_tokens)
            throw formula_.fault(tokens_[max_tokens].offset, "the formula is too long");
        tokens_.push_back({Kind::end, formula_.text.size(), {}, 0});
        const Index root = disjunction();
        if (peek().kind != Kind::end)
            throw unexpected(peek());
        result_.values = tree_.values(root);
        result_.unit = tree_.unit(root);
        result_.warnings.insert(result_.warnings.end(), tree_.warnings().begin(),
                                tree_.warnings().end());
        return result_;
    }

private:
    const Token &peek(size_t ahead = 0) const {
        return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
    }

    const Token &take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }

    const Token *take_any(std::initializer_list<std::string_view> symbols) {
        const auto is_next = [&](std::string_view symbol) { return peek().is(symbol); };
        return std::ranges::any_of(symbols, is_next) ? &take() : nullptr;
    }

    Index apply(std::string_view name, const Token &token, std::vector<Index> arguments) {
        return tree_.apply(*find_operator(name), std::move(arguments), token.offset);
    }

    // Operands of the next tighter level, joined from left to right. A word among `symbols` is
    // another spelling of the first symbol.
    Index chain(std::initializer_list<std::string_view> symbols, Index (Parser::*tighter)()) {
        Index left = (this->*tighter)();
        while (const Token *token = take_any(symbols)) {
            const std::string_view name =
                token->kind == Kind::name ? *symbols.begin() : token->text;
            left = apply(name, *token, {left, (this->*tighter)()});
        }
        return left;
    }

    Index disjunction() { return chain({"||", "or"}, &Parser::conjunction); }
    Index conjunction() { return chain({"&&", "and"}, &Parser::negation); }

    // "not" is an operator unless a derived column has that name.
    Index negation() {
        if (!peek().is("not") || table_.find_column(peek().text))
            return comparison();
        const Token &token = take();
        return apply("!", token, {negation()});
    }

    // Comparisons can follow each other in two ways. "1s > p99 > 100us" is a range, and means "1s >
    // p99 && p99 > 100us". In "a > b == 0", the second comparison tests the result of the first.
    Index comparison() {
        Index last = sum();
        Index result = last;
        const Token *earlier = nullptr;
        while (const Token *token = take_any({"<", "<=", ">", ">=", "==", "!="})) {
            const Index right = sum();
            const char direction = token->text[0];
            const bool is_equality = direction == '=' || direction == '!';
            const bool right_is_boolean =
                tree_.is_truth(right) || tree_.constant(right) == 0 || tree_.constant(right) == 1;
            if (earlier == nullptr || (is_equality && right_is_boolean && !earlier->is("==")))
                result = apply(token->text, *token, {result, right});
            else if (!is_equality && direction == earlier->text[0])
                result = apply("&&", *token, {result, apply(token->text, *token, {last, right})});
            else
                throw formula_.fault(token->offset, "these comparisons make no range; join them "
                                                    "with && or add parentheses");
            earlier = token;
            last = right;
        }
        return result;
    }

    Index sum() { return chain({"+", "-"}, &Parser::product); }
    Index product() { return chain({"*", "/"}, &Parser::signed_power); }

    Index signed_power() {
        if (const Token *sign = take_any({"+", "-", "!"})) {
            const Index value = signed_power();
            return sign->is("+") ? value : apply(sign->is("-") ? "negative" : "!", *sign, {value});
        }
        const Index base = operand();
        const Token *token = take_any({"^"});
        return token != nullptr ? apply("^", *token, {base, signed_power()}) : base;
    }

    Index operand() {
        const Token &token = take();
        if (token.is("(")) {
            const Index inside = disjunction();
            close(token);
            return inside;
        }
        if (token.kind == Kind::number || token.kind == Kind::duration ||
            token.kind == Kind::percentage)
            return tree_.literal(token);
        if (token.kind != Kind::name)
            throw unexpected(token);
        return peek().is("(") ? call(token) : column(token, false);
    }

    const Token &close(const Token &opening) {
        if (peek().kind == Kind::end)
            throw formula_.fault(opening.offset, "this ( is never closed");
        if (!peek().is(")"))
            throw unexpected(peek());
        return take();
    }

    Index column(const Token &name, bool of_root) {
        const size_t index = table_.column(name.text, formula_.place(name.offset));
        include_column(result_.columns_used, index);
        const Column &found = table_.columns[index];
        if (found.unit != Unit::word)
            return tree_.column(index, of_root, name.offset);
        // A column of words can only be compared with one of its words: status == "added".
        const Token *relation = of_root ? nullptr : take_any({"==", "!="});
        const std::string &word = take().text;
        if (relation == nullptr || std::ranges::count(found.words, word) == 0) {
            std::string words;
            for (const std::string &each : found.words)
                words += (words.empty() ? "" : ", ") + excerpt(each);
            throw formula_.fault(name.offset,
                                 excerpt(name.text) +
                                     " is text, not a number; compare it by == or != with one of " +
                                     words);
        }
        const Index has_word = tree_.has_word(index, word, name.offset);
        return relation->is("==") ? has_word : apply("!", name, {has_word});
    }

    Index call(const Token &name) {
        const Token &opening = take();
        if (name.text == "counter")
            return counter(name);
        if (name.text == "root") {
            if (peek().kind != Kind::name || !peek(1).is(")"))
                throw formula_.fault(name.offset, "write root(COLUMN)");
            const Index index = column(take(), true);
            close(opening);
            return index;
        }
        const Operation &function = function_named(name);
        std::vector<Index> arguments;
        while (arguments.empty() ? !peek().is(")") : take_any({","}) != nullptr)
            arguments.push_back(disjunction());
        const Token &closing = close(opening);
        if (arguments.size() < function.least_arguments ||
            arguments.size() > function.most_arguments)
            throw formula_.fault(
                closing.offset,
                fmt::format("{} has too {} arguments", name.text,
                            arguments.size() < function.least_arguments ? "few" : "many"));
        return tree_.apply(function, std::move(arguments), name.offset);
    }

    const Operation &function_named(const Token &name) const {
        if (const Operation *function = find_function(name.text))
            return *function;
        std::vector<std::string> names = function_names();
        names.insert(names.end(), {"root", "counter"});
        throw formula_.fault(name.offset,
                             fmt::format("there is no function {}; the nearest is {}",
                                         excerpt(name.text), excerpt(nearest(name.text, names))));
    }

    // Parses the rest of counter("PATH") or counter("PATH", DEFAULT).
    Index counter(const Token &name) {
        const Token &path = take();
        std::optional<Index> fallback;
        if (path.kind == Kind::text && take_any({","}) != nullptr)
            fallback = disjunction();
        if (path.kind != Kind::text || !take().is(")"))
            throw formula_.fault(
                name.offset,
                "write counter(\"PATH\") or counter(\"PATH\", DEFAULT), with the quotes");
        if (const auto found = table_.counters.find(path.text); found != table_.counters.end())
            return tree_.counter(found->second, name.offset);
        if (fallback)
            return tree_.counter_default(*fallback, name.offset);
        std::vector<std::string> known;
        for (const auto &each : table_.counters)
            known.push_back(each.first);
        result_.lacks_counter = true;
        result_.warnings.push_back(fmt::format(
            "there is no counter {0}{1}; if it may never have been used, give its default, as in "
            "counter({0}, 0)",
            excerpt(path.text),
            known.empty() ? "" : "; the nearest is " + excerpt(nearest(path.text, known))));
        return tree_.counter(NAN, name.offset);
    }

    Error unexpected(const Token &token) const {
        std::string cause = excerpt(token.text) + " is not expected here";
        if (token.kind == Kind::end)
            cause = "the formula ends too soon";
        else if (token.kind == Kind::text)
            cause = "text belongs only in counter(\"PATH\"), or after a column of words and ==";
        else if (token.is(","))
            cause =
                "a comma only separates arguments; write a fraction as 1.5, and a thousand as 1000";
        else if (token.is("?") || token.is(":"))
            cause = "write if(CONDITION, A, B) in place of ? and :";
        return formula_.fault(token.offset, cause);
    }

    const FormulaText &formula_;
    const Table &table_;
    std::vector<Token> tokens_;
    size_t next_ = 0;
    FormulaTree tree_;
    Evaluation result_;
};

} // namespace

void Evaluation::show_warnings() const {
    for (const std::string &warning : warnings)
        warn(warning);
}

Evaluation evaluate(const FormulaText &formula, const Table &table) {
    return Parser(formula, table).run();
}

std::string derived_name(const std::string &definition) {
    return std::string(view_of(settings::trim(text_of(definition).first(definition.find('=')))));
}

Evaluation derive(Table &table, const std::string &definition) {
    const size_t equals = definition.find('=');
    const FormulaText formula{"--derive", definition, equals + 1};
    const std::string name = derived_name(definition);
    if (equals == std::string::npos || !is_identifier(name))
        throw formula.fault(0, "write NAME=FORMULA, with a NAME of letters, digits and _");
    if (table.is_name_taken(name))
        throw formula.fault(0, "there is already a column " + excerpt(name));
    Evaluation evaluation = evaluate(formula, table);
    const size_t column = table.add_column({name, evaluation.unit});
    table.columns[column].inputs = evaluation.columns_used;
    for (size_t i = 0; i < table.rows.size(); i++)
        table.rows[i].cells[column] = Cell::real(evaluation.values[i]);
    return evaluation;
}

} // namespace latmet::tool
