#include "tool/commands/verdict.hpp"

#include "tool/base/text.hpp"
#include "tool/commands/options.hpp"
#include "tool/table/formula.hpp"

namespace latmet::tool {

Option fail_if_option(std::vector<std::string> &formulas, bool required) {
    return {"--fail-if", "FORMULA", "exit with status 1 if this holds for any row", &formulas,
            required};
}

Verdict judge(const Table &table, const std::vector<Line> &lines,
              const std::vector<std::string> &formulas) {
    Verdict verdict;
    std::vector<bool> fails(table.rows.size());
    const std::string *without_data = nullptr;
    for (const std::string &formula : formulas) {
        const Evaluation evaluation = evaluate({"--fail-if", formula}, table);
        evaluation.show_warnings();
        for (const size_t column : evaluation.columns_used)
            include_column(verdict.columns_used, column);
        uint64_t judged = 0;
        uint64_t failed = 0;
        for (const Line &line : lines) {
            const double value = evaluation.values[line.row];
            if (std::isnan(value))
                continue;
            judged++;
            failed += value != 0 ? 1 : 0;
            fails[line.row] = fails[line.row] || value != 0;
        }
        if (judged == 0)
            without_data = &formula;
        verdict.summary += fmt::format("{}: {} holds for {} of {}\n", failed != 0 ? "FAILED" : "ok",
                                       printable(formula), failed, counted(judged, "row"));
    }
    for (const Line &line : lines) {
        if (fails[line.row])
            verdict.failed.push_back({line.row, 0, table.rows[line.row].path});
    }
    if (lines.empty())
        throw Error("no row matches, so nothing was checked");
    if (without_data != nullptr && verdict.failed.empty())
        throw Error("no row has the data for {}, so nothing was checked", excerpt(*without_data));
    return verdict;
}

} // namespace latmet::tool
