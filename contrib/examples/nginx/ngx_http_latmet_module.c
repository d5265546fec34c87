/* An nginx module that times each request with a span.
 *
 * To build it, install latmet and Debian's nginx-dev and make. Then run this in this directory:
 *
 *     module=$PWD
 *     cp -r /usr/share/nginx/src /tmp/nginx-src && cd /tmp/nginx-src
 *     ./configure --with-compat --add-dynamic-module="$module"
 *     make -f objs/Makefile modules
 *     sudo install -D -t /usr/lib/nginx/modules objs/ngx_http_latmet_module.so
 *
 * Put these lines at the top of nginx.conf. nginx clears the environment of its workers, so the
 * settings must come from its env directive.
 *
 *     load_module modules/ngx_http_latmet_module.so;
 *     env LATMET=publish=on;
 *
 * `sudo latmet top nginx` shows all the workers as one service, across reloads. */
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include <latmet/latmet.h>

static void end_request(void *span) {
    latmet_end(span);
}

/* The span ends when nginx frees the request's pool. nginx does that however the request ends, so
 * no span stays open. */
static ngx_int_t begin_request(ngx_http_request_t *request) {
    ngx_pool_cleanup_t *cleanup = ngx_pool_cleanup_add(request->pool, sizeof(latmet_span));
    if (cleanup == NULL)
        return NGX_DECLINED;
    latmet_span *span = cleanup->data;
    *span = LATMET_BEGIN("request");
    cleanup->handler = end_request;

    /* The label is the path without the query string, which may hold secrets. */
    u_char path[128];
    ngx_cpystrn(path, request->uri.data, ngx_min(request->uri.len + 1, sizeof path));
    latmet_span_label(span, (const char *)path);
    return NGX_DECLINED;
}

/* nginx runs the POST_READ phase once for each request, even one that it redirects internally. */
static ngx_int_t add_handler(ngx_conf_t *conf) {
    ngx_http_core_main_conf_t *core =
        ngx_http_conf_get_module_main_conf(conf, ngx_http_core_module);
    ngx_http_handler_pt *handler = ngx_array_push(&core->phases[NGX_HTTP_POST_READ_PHASE].handlers);
    if (handler == NULL)
        return NGX_ERROR;
    *handler = begin_request;
    return NGX_OK;
}

static ngx_http_module_t context = {.postconfiguration = add_handler};

ngx_module_t ngx_http_latmet_module = {NGX_MODULE_V1, .ctx = &context, .type = NGX_HTTP_MODULE};
