#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*Step)(void);

void ended_each_way(Step during, Step after);
void returns_early(Step during, Step after);
void restarts(Step during, Step after);
void one_after_another(Step during, Step after);
void jumps_over_the_declaration(Step during, Step after);
void outlasts_a_scope(Step during, Step after);
__attribute__((noinline)) void inner_function(Step during);
__attribute__((noinline)) void outer_function(Step during);

#ifdef __cplusplus
}
#endif
