/* An nginx module that times each request with a span, and the code that runs for it with scopes.
 * README.md says how to install it, and what the rows mean. */
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include <latmet/latmet.h>

extern ngx_module_t ngx_http_latmet_module;

enum { max_path_size = 128, max_label_size = 256 };

/* While a handler or a filter runs, its worker serves no other request. */
static const uint64_t blocking_limit_ns = 100000000;

/* The functions of nginx that this module has replaced with its own, and calls in their place. */
typedef struct {
    ngx_http_phase_handler_pt *checkers;  /* one for each handler of the phase engine */
    ngx_http_upstream_init_peer_pt *init; /* one for each upstream */
} originals_t;

static ngx_http_request_body_filter_pt next_request_body_filter;
static ngx_http_output_header_filter_pt next_header_filter;
static ngx_http_output_body_filter_pt next_body_filter;

/* The load balancer of one upstream that a request uses. */
typedef struct balancer_s {
    ngx_peer_connection_t *peer;
    ngx_event_get_peer_pt get;
    struct balancer_s *next;
} balancer_t;

/* What this module knows about a request. Its subrequests share it. */
typedef struct {
    ngx_http_request_t *request;
    latmet_span span;
    latmet_site *stage;
    const char *trace;
    balancer_t *balancers;
    unsigned has_upstream : 1;
    size_t label_size;
    u_char label[max_label_size];
} timing_t;

/* The scope `handler`, of which a worker has at most one open. Its request's stage and span end
 * only after the scope has, so that a handler that blocked gets the first line. */
static struct {
    int is_open;
    timing_t *timing;  /* its request's, or null once nginx has freed that request */
    latmet_span freed; /* the span of the freed request */
} handler;

static void begin_stage(timing_t *timing, latmet_site *stage) {
    if (stage != timing->stage && timing != handler.timing)
        latmet_span_stage(&timing->span, stage);
    timing->stage = stage;
}

static void add_to_label(timing_t *timing, const char *prefix, const ngx_str_t *text) {
    const u_char *end = ngx_slprintf(timing->label + timing->label_size,
                                     timing->label + max_label_size, "%s%V", prefix, text);
    timing->label_size = (size_t)(end - timing->label);
    latmet_span_label_n(&timing->span, (const char *)timing->label, timing->label_size);
}

/* nginx calls this when it frees the request's pool, however the request has ended. */
static void end_timing(void *data) {
    timing_t *timing = data;
    const ngx_http_request_t *request = timing->request;
    const ngx_uint_t status =
        request->err_status ? request->err_status : request->headers_out.status;
    if (status >= NGX_HTTP_INTERNAL_SERVER_ERROR)
        latmet_span_fail(&timing->span);
    if (timing == handler.timing) {
        handler.freed = timing->span;
        handler.timing = NULL;
    } else {
        latmet_end(&timing->span);
    }
}

/* An internal redirect clears a module's context, so the timing is among the pool's cleanups. */
static timing_t *find_timing(const ngx_pool_t *pool) {
    for (const ngx_pool_cleanup_t *each = pool->cleanup; each != NULL; each = each->next) {
        if (each->handler == end_timing)
            return each->data;
    }
    return NULL;
}

/* nginx ends each header's value with a null byte. latmet ignores a value that is not valid. */
static const char *find_traceparent(const ngx_http_request_t *request) {
    static const ngx_str_t name = ngx_string("traceparent");
    for (const ngx_list_part_t *part = &request->headers_in.headers.part; part; part = part->next) {
        const ngx_table_elt_t *headers = part->elts;
        for (ngx_uint_t i = 0; i < part->nelts; i++) {
            if (headers[i].key.len == name.len &&
                ngx_strncasecmp(headers[i].key.data, name.data, name.len) == 0)
                return (const char *)headers[i].value.data;
        }
    }
    return NULL;
}

static timing_t *begin_timing(ngx_http_request_t *request) {
    ngx_pool_cleanup_t *cleanup = ngx_pool_cleanup_add(request->pool, sizeof(timing_t));
    if (cleanup == NULL)
        return NULL;
    cleanup->handler = end_timing;
    timing_t *timing = cleanup->data;
    *timing = (timing_t){request, LATMET_BEGIN("request"), .trace = find_traceparent(request)};
    begin_stage(timing, LATMET_SITE("handle"));
    latmet_span_trace(&timing->span, timing->trace);

    /* The label leaves out the query string, which may hold secrets. The path stays escaped, so a
     * client cannot put a space and a false upstream in it. */
    ngx_str_t path = request->unparsed_uri;
    path.len = ngx_min(path.len, max_path_size);
    const u_char *query = ngx_strlchr(path.data, path.data + path.len, '?');
    if (query != NULL)
        path.len = (size_t)(query - path.data);
    add_to_label(timing, "", &path);
    return timing;
}

static void describe_scope(const timing_t *timing) {
    latmet_scope_label_n((const char *)timing->label, timing->label_size);
    latmet_scope_trace(timing->trace);
}

/* Upstreams */

static void begin_upstream(timing_t *timing, const ngx_str_t *address) {
    timing->has_upstream = 1;
    begin_stage(timing, LATMET_SITE("upstream"));
    add_to_label(timing, " via ", address);
}

/* nginx calls this for each server that it tries. */
static ngx_int_t get_peer(ngx_peer_connection_t *peer, void *data) {
    const ngx_http_upstream_t *upstream =
        (ngx_http_upstream_t *)((char *)peer - offsetof(ngx_http_upstream_t, peer));
    timing_t *timing = find_timing(upstream->output.pool);
    const balancer_t *balancer = timing->balancers;
    while (balancer->peer != peer)
        balancer = balancer->next;
    const ngx_int_t result = balancer->get(peer, data);
    if (result == NGX_OK || result == NGX_DONE)
        begin_upstream(timing, peer->name);
    return result;
}

static ngx_int_t init_peer(ngx_http_request_t *request, ngx_http_upstream_srv_conf_t *upstream) {
    const originals_t *originals = ngx_http_get_module_main_conf(request, ngx_http_latmet_module);
    const ngx_http_upstream_main_conf_t *all =
        ngx_http_get_module_main_conf(request, ngx_http_upstream_module);
    ngx_http_upstream_srv_conf_t **upstreams = all->upstreams.elts;
    ngx_uint_t index = 0;
    while (index < all->upstreams.nelts && upstreams[index] != upstream)
        index++;
    if (index == all->upstreams.nelts)
        return NGX_ERROR;
    const ngx_int_t result = originals->init[index](request, upstream);

    /* The client does not wait for a background subrequest, such as a mirror's. */
    timing_t *timing = find_timing(request->pool);
    if (result != NGX_OK || timing == NULL || request->background)
        return result;
    balancer_t *balancer = ngx_palloc(request->pool, sizeof *balancer);
    if (balancer != NULL) {
        ngx_peer_connection_t *peer = &request->upstream->peer;
        *balancer = (balancer_t){peer, peer->get, timing->balancers};
        timing->balancers = balancer;
        peer->get = get_peer;
    }
    return NGX_OK;
}

/* A server that comes from a variable, as in `proxy_pass http://$host`, has no init_peer. */
static void notice_variable_upstream(timing_t *timing) {
    const ngx_http_upstream_t *upstream = timing->request->upstream;
    const int is_connecting = upstream != NULL && upstream->resolved != NULL && upstream->cleanup &&
                              *upstream->cleanup != NULL;
    if (is_connecting && !timing->has_upstream)
        begin_upstream(timing,
                       upstream->peer.name ? upstream->peer.name : &upstream->resolved->host);
}

/* If a request's body arrives after the handlers have run, nginx turns to such a server then. */
static ngx_int_t filter_request_body(ngx_http_request_t *request, ngx_chain_t *body) {
    const ngx_int_t result = next_request_body_filter(request, body);
    const ngx_http_upstream_t *upstream = request->upstream;
    timing_t *timing = find_timing(request->pool);
    if (timing == NULL || timing == handler.timing || timing->has_upstream || upstream == NULL)
        return result;
    if (result == NGX_OK && upstream->resolved != NULL && request->request_body->last_saved)
        begin_upstream(timing, &upstream->resolved->host);
    return result;
}

/* Handlers and filters */

/* This is the loop of ngx_http_core_run_phases. After NGX_OK the request may have been freed. */
static void run_checkers(ngx_http_request_t *request, ngx_http_phase_handler_t *handlers) {
    const originals_t *originals = ngx_http_get_module_main_conf(request, ngx_http_latmet_module);
    ngx_http_phase_handler_pt checker;
    while ((checker = originals->checkers[request->phase_handler]) != NULL &&
           checker(request, &handlers[request->phase_handler]) != NGX_OK) {
    }
}

/* Stands in for every phase's checker, so one scope covers all the handlers that run in a row. */
static ngx_int_t run_handlers(ngx_http_request_t *request, ngx_http_phase_handler_t *current) {
    ngx_http_phase_handler_t *handlers = current - request->phase_handler;
    timing_t *timing = find_timing(request->pool);
    if (timing == NULL)
        timing = begin_timing(request->main);
    if (timing == NULL || handler.is_open) {
        run_checkers(request, handlers);
        return NGX_OK;
    }
    handler.is_open = 1;
    handler.timing = timing;
    const latmet_site *stage = timing->stage;
    {
        LATMET_SCOPE_LIMIT("handler", blocking_limit_ns);
        describe_scope(timing);
        run_checkers(request, handlers);
    }
    if (handler.timing == NULL) {
        latmet_end(&handler.freed);
    } else {
        notice_variable_upstream(timing);
        if (timing->stage != stage)
            latmet_span_stage(&timing->span, timing->stage);
    }
    handler.is_open = 0;
    handler.timing = NULL;
    return NGX_OK;
}

static ngx_int_t filter_header(ngx_http_request_t *request) {
    timing_t *timing = find_timing(request->pool);
    if (timing == NULL || request->background)
        return next_header_filter(request);
    if (request->headers_out.status == NGX_HTTP_SWITCHING_PROTOCOLS)
        latmet_end(&timing->span); /* a WebSocket stays open on purpose */
    else if (request == request->main || request->main->header_sent)
        begin_stage(timing, LATMET_SITE("respond"));
    else
        begin_stage(timing, LATMET_SITE("handle")); /* as after auth_request's subrequest */
    return next_header_filter(request);
}

/* The filters read files, compress and send. They can block long after the handlers have run. */
static ngx_int_t filter_body(ngx_http_request_t *request, ngx_chain_t *body) {
    const timing_t *timing = find_timing(request->pool);
    if (timing == NULL)
        return next_body_filter(request, body);
    LATMET_SCOPE_LIMIT("output", blocking_limit_ns);
    describe_scope(timing);
    return next_body_filter(request, body);
}

/* Start-up */

static void *create_originals(ngx_conf_t *conf) {
    return ngx_pcalloc(conf->pool, sizeof(originals_t));
}

static ngx_int_t hook_filters_and_upstreams(ngx_conf_t *conf) {
    next_request_body_filter = ngx_http_top_request_body_filter;
    ngx_http_top_request_body_filter = filter_request_body;
    next_header_filter = ngx_http_top_header_filter;
    ngx_http_top_header_filter = filter_header;
    next_body_filter = ngx_http_top_body_filter;
    ngx_http_top_body_filter = filter_body;

    originals_t *originals = ngx_http_conf_get_module_main_conf(conf, ngx_http_latmet_module);
    const ngx_http_upstream_main_conf_t *all =
        ngx_http_conf_get_module_main_conf(conf, ngx_http_upstream_module);
    ngx_http_upstream_srv_conf_t **upstreams = all->upstreams.elts;
    originals->init = ngx_palloc(conf->pool, all->upstreams.nelts * sizeof *originals->init);
    if (originals->init == NULL)
        return NGX_ERROR;
    for (ngx_uint_t i = 0; i < all->upstreams.nelts; i++) {
        originals->init[i] = upstreams[i]->peer.init;
        upstreams[i]->peer.init = init_peer;
    }
    return NGX_OK;
}

/* nginx builds its phase engine after postconfiguration, so each worker hooks its own copy. */
static ngx_int_t start_worker(ngx_cycle_t *cycle) {
    originals_t *originals = ngx_http_cycle_get_module_main_conf(cycle, ngx_http_latmet_module);
    if (originals == NULL || ngx_process == NGX_PROCESS_HELPER)
        return NGX_OK;
    const ngx_http_core_main_conf_t *core =
        ngx_http_cycle_get_module_main_conf(cycle, ngx_http_core_module);
    ngx_http_phase_handler_t *handlers = core->phase_engine.handlers;
    ngx_uint_t count = 0;
    while (handlers[count].checker != NULL)
        count++;
    originals->checkers = ngx_pcalloc(cycle->pool, (count + 1) * sizeof *originals->checkers);
    if (originals->checkers == NULL)
        return NGX_ERROR;
    for (ngx_uint_t i = 0; i < count; i++) {
        originals->checkers[i] = handlers[i].checker;
        handlers[i].checker = run_handlers;
    }
    /* A request makes progress only on its worker's thread, so a slow scope there holds it up.
     * The request's line lists its stages, which therefore need no lines of their own. */
    latmet_configure("request:loop=on; request/*:limit=off");
    return NGX_OK;
}

static ngx_http_module_t context = {.postconfiguration = hook_filters_and_upstreams,
                                    .create_main_conf = create_originals};

ngx_module_t ngx_http_latmet_module = {NGX_MODULE_V1, .ctx = &context, .type = NGX_HTTP_MODULE,
                                       .init_process = start_worker};
