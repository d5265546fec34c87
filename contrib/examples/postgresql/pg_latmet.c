/* A PostgreSQL extension that times planning, execution, utility statements and commits.
 * README.md says how to install it. */
#include <postgres.h>

#include <access/xact.h>
#include <executor/executor.h>
#include <fmgr.h>
#include <miscadmin.h>
#include <optimizer/planner.h>
#include <tcop/tcopprot.h>
#include <tcop/utility.h>
#include <utils/guc.h>
#if PG_VERSION_NUM >= 160000
#include <nodes/queryjumble.h>
#else
#include <utils/queryjumble.h>
#endif

#include <latmet/latmet.h>

PG_MODULE_MAGIC;

void _PG_init(void); /* NOLINT(bugprone-reserved-identifier): PostgreSQL calls it by this name */

static char *settings;

/* Each of these is another extension's hook, or else PostgreSQL's own function. */
static planner_hook_type next_plan;
static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;
static ProcessUtility_hook_type next_utility;

/* Returns whether this process times its work, and configures latmet the first time.
 *
 * Only a client's backend does. Parallel workers would count a query again. The postmaster must
 * stay single-threaded, so it must never call latmet_configure, which can start the monitor. */
static bool is_timing(void) {
    static bool configured;
    if (MyBackendType != B_BACKEND)
        return false;
    if (!configured) {
        configured = true;
        /* A commit runs on one thread, so its span may be given that thread's wait. */
        latmet_configure("commit:loop=on");
        if (latmet_configure(settings) != 0)
            ereport(LOG, errmsg("latmet.settings is ignored: %s", latmet_error()));
    }
    return true;
}

/* A client may send several statements in one text. The label is the one that is running. */
static void label_with_statement(const char *text, int location, int length) {
    if (text == NULL)
        return;
    text = CleanQuerytext(text, &location, &length);
    latmet_scope_label_n(text, (size_t)length);
}

/* Runs `call` in a scope. `statement` is a Query or a PlannedStmt, and says where it is in `text`.
 *
 * PostgreSQL leaves a failed query by longjmp, which would skip the end of the scope and lose the
 * call. So catch the error inside the scope, let the scope's block end, and only then throw the
 * error again. PG_RE_THROW inside PG_CATCH would be another jump out of the scope. */
#define TIMED(name, text, statement, call)                                                         \
    do {                                                                                           \
        volatile bool failed = false;                                                              \
        if (is_timing()) {                                                                         \
            LATMET_SCOPE(name);                                                                    \
            label_with_statement(text, (statement)->stmt_location, (statement)->stmt_len);         \
            PG_TRY();                                                                              \
            { call; }                                                                              \
            PG_CATCH();                                                                            \
            {                                                                                      \
                latmet_scope_fail();                                                               \
                failed = true;                                                                     \
            }                                                                                      \
            PG_END_TRY();                                                                          \
        } else {                                                                                   \
            call;                                                                                  \
        }                                                                                          \
        if (failed)                                                                                \
            PG_RE_THROW();                                                                         \
    } while (0)

static PlannedStmt *time_plan(Query *query, const char *text, int options, ParamListInfo params) {
    PlannedStmt *volatile plan = NULL;
    TIMED("plan", text, query, plan = next_plan(query, text, options, params));
    return plan;
}

static void time_start(QueryDesc *query, int flags) {
    TIMED("start", query->sourceText, query->plannedstmt, next_start(query, flags));
}

static void time_run(QueryDesc *query, ScanDirection direction, uint64 count, bool once) {
    TIMED("execute", query->sourceText, query->plannedstmt,
          next_run(query, direction, count, once));
}

static void time_finish(QueryDesc *query) {
    TIMED("finish", query->sourceText, query->plannedstmt, next_finish(query));
}

static void time_utility(PlannedStmt *statement, const char *text, bool read_only,
                         ProcessUtilityContext context, ParamListInfo params,
                         QueryEnvironment *environment, DestReceiver *receiver,
                         QueryCompletion *completion) {
    TIMED("utility", text, statement,
          next_utility(statement, text, read_only, context, params, environment, receiver,
                       completion));
}

/* A commit happens outside all the hooks above, between two calls of this function. So it needs a
 * span. Ending a span that is not open does nothing. */
static void time_commit(XactEvent event, void *unused) {
    static latmet_span commit;
    (void)unused;
    switch (event) {
    case XACT_EVENT_PRE_COMMIT:
    case XACT_EVENT_PRE_PREPARE:
        /* A transaction with no ID has changed nothing, and has nothing to flush. */
        if (TransactionIdIsValid(GetTopTransactionIdIfAny()) && is_timing()) {
            commit = LATMET_BEGIN("commit");
            latmet_span_label(&commit, debug_query_string);
        }
        break;
    case XACT_EVENT_ABORT:
        latmet_span_fail(&commit);
        latmet_end(&commit);
        break;
    case XACT_EVENT_COMMIT:
    case XACT_EVENT_PREPARE:
        latmet_end(&commit);
        break;
    default:
        break;
    }
}

void _PG_init(void) {
    if (!process_shared_preload_libraries_in_progress)
        ereport(ERROR, errmsg("pg_latmet must be in shared_preload_libraries"));
    DefineCustomStringVariable("latmet.settings", "Rules for latmet: see latmet-settings(5).", NULL,
                               &settings, "", PGC_SU_BACKEND, 0, NULL, NULL, NULL);
    MarkGUCPrefixReserved("latmet");

    next_plan = planner_hook ? planner_hook : standard_planner;
    next_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
    next_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
    next_finish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
    next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
    planner_hook = time_plan;
    ExecutorStart_hook = time_start;
    ExecutorRun_hook = time_run;
    ExecutorFinish_hook = time_finish;
    ProcessUtility_hook = time_utility;
    RegisterXactCallback(time_commit, NULL);
}
