#include "tool/table/formula.hpp"

#include "settings/words.hpp"
#include "tool/base/text.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <muParser.h>

namespace latmet::tool {
namespace {

using Kind = Token::Kind;

constexpr size_t max_tokens = 500;

double defined(double value) {
    return std::isfinite(value) ? value : NAN;
}

bool is_true(double value) {
    return value != 0 && !std::isnan(value);
}

template <class Operation>
double strict(double a, double b) {
    return std::isnan(a) || std::isnan(b) ? NAN : defined(Operation()(a, b));
}

struct Power {
    double operator()(double base, double exponent) const { return std::pow(base, exponent); }
};

double both(double a, double b) {
    return a == 0 || b == 0 ? 0 : strict<std::logical_and<>>(a, b);
}

double either(double a, double b) {
    return is_true(a) || is_true(b) ? 1 : strict<std::logical_or<>>(a, b);
}

template <class Before>
double extreme(const double *values, int count) {
    if (std::any_of(values, values + count, [](double value) { return std::isnan(value); }))
        return NAN;
    return *std::min_element(values, values + count, Before());
}

double choose(double condition, double yes, double no) {
    if (std::isnan(condition))
        return NAN;
    return condition != 0 ? yes : no;
}

// muparser's own operators and functions take NaN for true, or for a number.
void define_language(mu::Parser &parser) {
    parser.EnableBuiltInOprt(false);
    parser.EnableOptimizer(false);
    parser.ClearConst();
    parser.ClearFun();
    parser.DefineOprt("||", either, mu::prLOR);
    parser.DefineOprt("&&", both, mu::prLAND);
    parser.DefineOprt("<", strict<std::less<>>, mu::prCMP);
    parser.DefineOprt(">", strict<std::greater<>>, mu::prCMP);
    parser.DefineOprt("<=", strict<std::less_equal<>>, mu::prCMP);
    parser.DefineOprt(">=", strict<std::greater_equal<>>, mu::prCMP);
    parser.DefineOprt("==", strict<std::equal_to<>>, mu::prCMP);
    parser.DefineOprt("!=", strict<std::not_equal_to<>>, mu::prCMP);
    parser.DefineOprt("+", strict<std::plus<>>, mu::prADD_SUB);
    parser.DefineOprt("-", strict<std::minus<>>, mu::prADD_SUB);
    parser.DefineOprt("*", strict<std::multiplies<>>, mu::prMUL_DIV);
    parser.DefineOprt("/", strict<std::divides<>>, mu::prMUL_DIV);
    parser.DefineOprt("^", strict<Power>, mu::prPOW, mu::oaRIGHT);
    parser.DefineInfixOprt(
        "!", +[](double x) { return choose(x, 0, 1); });
    parser.DefineFun(
        "abs", +[](double x) { return std::fabs(x); });
    parser.DefineFun(
        "sqrt", +[](double x) { return std::sqrt(x); });
    parser.DefineFun(
        "exp", +[](double x) { return defined(std::exp(x)); });
    parser.DefineFun(
        "ln", +[](double x) { return defined(std::log(x)); });
    parser.DefineFun(
        "log", +[](double x) { return defined(std::log(x)); });
    parser.DefineFun(
        "log2", +[](double x) { return defined(std::log2(x)); });
    parser.DefineFun(
        "log10", +[](double x) { return defined(std::log10(x)); });
    parser.DefineFun(
        "floor", +[](double x) { return std::floor(x); });
    parser.DefineFun(
        "ceil", +[](double x) { return std::ceil(x); });
    parser.DefineFun(
        "round", +[](double x) { return std::round(x); });
    parser.DefineFun("pow", strict<Power>);
    parser.DefineFun("min", extreme<std::less<>>);
    parser.DefineFun("max", extreme<std::greater<>>);
    parser.DefineFun("if", choose);
}

// Every operand becomes a variable of muparser's.
struct Operand {
    std::optional<size_t> column;
    bool of_root = false;
    bool is_duration = false;
    double constant = 0;
    double value = 0;
};

class Evaluator {
public:
    Evaluator(const FormulaText &formula, const Table &table)
        : formula_(formula), table_(table), tokens_(tokens_of(formula)) {}

    Evaluation run() {
        define_language(parser_);
        translate();
        try {
            parser_.SetExpr(translated_);
            // Also with no rows, a bad formula is refused.
            parser_.Eval();
            result_.values = values(1);
            result_.unit = is_duration() ? Unit::duration : Unit::number;
        } catch (const mu::ParserError &error) {
            throw explain(error);
        }
        return result_;
    }

private:
    void translate() {
        if (tokens_.empty())
            throw formula_.fault(formula_.start, "the formula is empty");
        if (tokens_.size() > max_tokens)
            throw formula_.fault(tokens_[max_tokens].offset, "the formula is too long");
        for (size_t i = 0; i < tokens_.size(); i++) {
            const Token &token = tokens_[i];
            starts_.emplace_back(translated_.size(), &token);
            if (token.kind == Kind::symbol)
                put_symbol(i);
            else if (token.kind == Kind::text)
                throw formula_.fault(token.offset, "text belongs only in counter(\"PATH\")");
            else if (token.kind != Kind::name)
                put_operand({{}, false, token.kind == Kind::duration, token.number});
            else if (i + 1 < tokens_.size() && tokens_[i + 1].is("("))
                i += put_call(i);
            else
                put_column(token, false);
        }
        if (!open_.empty())
            throw formula_.fault(tokens_[open_.back()].offset, "this ( is never closed");
    }

    void put_symbol(size_t index) {
        const Token &token = tokens_[index];
        const bool in_call =
            !open_.empty() && open_.back() != 0 && tokens_[open_.back() - 1].kind == Kind::name;
        if (token.is(",") && !in_call)
            throw formula_.fault(token.offset,
                                 "a comma only separates arguments; write a fraction as 1.5");
        if (token.is("?") || token.is(":"))
            throw formula_.fault(token.offset, "write if(CONDITION, A, B) in place of ? and :");
        if (token.is("("))
            open_.push_back(index);
        if (token.is(")") && !open_.empty())
            open_.pop_back();
        translated_ += token.text + ' ';
    }

    void put_operand(const Operand &operand) {
        const std::string name = "v" + std::to_string(operands_.size());
        parser_.DefineVar(name, &operands_.emplace_back(operand).value);
        translated_ += name + ' ';
    }

    void put_column(const Token &token, bool of_root) {
        const size_t column = table_.column(token.text, formula_.place(token.offset));
        if (table_.columns[column].unit == Unit::word)
            throw formula_.fault(token.offset, excerpt(token.text) + " is text, not a number");
        if (std::count(result_.columns_used.begin(), result_.columns_used.end(), column) == 0)
            result_.columns_used.push_back(column);
        put_operand({column, of_root, table_.columns[column].unit == Unit::duration});
    }

    // Gives the number of further tokens that it used.
    size_t put_call(size_t index) {
        const Token &name = tokens_[index];
        const auto argument = [&](Kind kind, const char *usage) -> const Token & {
            if (index + 3 >= tokens_.size() || tokens_[index + 2].kind != kind ||
                !tokens_[index + 3].is(")"))
                throw formula_.fault(name.offset, std::string("write ") + usage);
            return tokens_[index + 2];
        };
        if (name.text == "root") {
            put_column(argument(Kind::name, "root(COLUMN)"), true);
            return 3;
        }
        if (name.text == "counter") {
            put_counter(argument(Kind::text, "counter(\"PATH\"), with the quotes").text);
            return 3;
        }
        if (!parser_.GetFunDef().contains(name.text)) {
            std::vector<std::string> functions{"root", "counter"};
            for (const auto &function : parser_.GetFunDef())
                functions.push_back(function.first);
            throw formula_.fault(name.offset,
                                 fmt::format("there is no function {}; the nearest is {}",
                                             excerpt(name.text),
                                             excerpt(nearest(name.text, functions))));
        }
        translated_ += name.text;
        return 0;
    }

    void put_counter(const std::string &path) {
        const auto counter = table_.counters.find(path);
        const bool missing = counter == table_.counters.end();
        if (missing)
            result_.missing_counters.push_back(path);
        put_operand({{}, false, false, missing ? NAN : static_cast<double>(counter->second)});
    }

    std::vector<double> values(double duration_scale) {
        std::vector<double> results;
        for (const Row &row : table_.rows) {
            for (Operand &operand : operands_) {
                const Row &source = operand.of_root ? table_.rows[row.root] : row;
                operand.value =
                    operand.column ? source.cells[*operand.column].number : operand.constant;
                operand.value *= operand.is_duration ? duration_scale : 1;
            }
            // Adding zero turns -0 into 0.
            results.push_back(defined(parser_.Eval()) + 0.0);
        }
        return results;
    }

    // A result is a duration if it grows in step with the durations that go into it.
    bool is_duration() {
        constexpr double scale = 4;
        const std::vector<double> scaled = values(scale);
        bool any = false;
        for (size_t i = 0; i < scaled.size(); i++) {
            if (!std::isnan(result_.values[i]) && scaled[i] != scale * result_.values[i])
                return false;
            any = any || is_true(result_.values[i]);
        }
        return any;
    }

    Error explain(const mu::ParserError &error) const {
        const mu::EErrorCodes code = error.GetCode();
        if (code == mu::ecUNEXPECTED_EOF)
            return formula_.fault(formula_.text.size(), "the formula ends too soon");
        // For some faults muparser points into the token, and for others just past it.
        const auto position = static_cast<size_t>(std::max(error.GetPos(), 0));
        const Token *token = &tokens_.front();
        for (const auto &[start, candidate] : starts_)
            token = start <= position ? candidate : token;
        if (code == mu::ecTOO_MANY_PARAMS || code == mu::ecTOO_FEW_PARAMS)
            return formula_.fault(token->offset,
                                  fmt::format("{} has too {} arguments", error.GetToken(),
                                              code == mu::ecTOO_MANY_PARAMS ? "many" : "few"));
        return formula_.fault(token->offset, excerpt(token->text) + " is not expected here");
    }

    const FormulaText &formula_;
    const Table &table_;
    const std::vector<Token> tokens_;
    mu::Parser parser_;
    std::string translated_;
    std::vector<std::pair<size_t, const Token *>> starts_; // where each is in the translation
    std::vector<size_t> open_;                             // tokens that are an unclosed (
    std::deque<Operand> operands_;
    Evaluation result_;
};

} // namespace

Evaluation evaluate(const FormulaText &formula, const Table &table) {
    return Evaluator(formula, table).run();
}

Evaluation derive(Table &table, const std::string &definition) {
    const size_t equals = definition.find('=');
    const FormulaText formula{"--derive", definition, equals + 1};
    const std::string name(view_of(settings::trim(text_of(definition).first(equals))));
    if (equals == std::string::npos || !is_identifier(name))
        throw formula.fault(0, "write NAME=FORMULA, with a NAME of letters, digits and _");
    if (table.is_name_taken(name))
        throw formula.fault(0, "there is already a column " + excerpt(name));
    Evaluation evaluation = evaluate(formula, table);
    const size_t column = table.add_column({name, evaluation.unit});
    for (size_t i = 0; i < table.rows.size(); i++)
        table.rows[i].cells[column] = Cell::real(evaluation.values[i]);
    return evaluation;
}

void warn_of_missing_counters(const Evaluation &evaluation, const Table &table) {
    for (const std::string &path : evaluation.missing_counters) {
        std::vector<std::string> known;
        for (const auto &counter : table.counters)
            known.push_back(counter.first);
        warn(fmt::format("there is no counter {}{}", excerpt(path),
                         known.empty() ? "" : "; the nearest is " + excerpt(nearest(path, known))));
    }
}

} // namespace latmet::tool
