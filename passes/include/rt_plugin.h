/* The interface between rt and a pass plugin, version 1.
 *
 * A plugin in Rust needs none of this: `rt_passes::export_plugin!` implements it. In another
 * language, export `rt_pass_plugin` from a shared library.
 *
 * A version never changes once it is released. The name `rt_pass_plugin` and the first two fields
 * of `RtPlugin` are the same in every version, so any release can say why it refuses a plugin.
 *
 * Text is UTF-8, with no terminator. What is handed to a function is valid until that returns,
 * and what `rt_pass_plugin` gives is valid for ever: a plugin is never unloaded. Nothing may unwind
 * through these functions. */

#ifndef RT_PLUGIN_H
#define RT_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RT_PLUGIN_VERSION 1

/* A list. `data` may be null if `len` is 0. */
#define RT_SLICE(T) struct { const T *data; size_t len; }

typedef RT_SLICE(char) RtBytes;

/* The bytes of a weight, which stay valid until `release(owner)`. */
typedef struct {
    RtBytes bytes;
    void *owner;
    void (*release)(void *owner);
} RtLoan;

typedef struct {
    RtBytes location; /* An op's `loc(...)`, with no aliases in it; or empty. */
    RtBytes text;
} RtLabel;

enum { RT_ERROR, RT_WARNING, RT_REMARK };

typedef struct {
    uint32_t severity; /* An error fails the pass. */
    RtBytes code;      /* `area::name`. `remark::missed` and `remark::passed` are shown on request. */
    RtBytes message;
    RT_SLICE(RtLabel) labels;
    RT_SLICE(RtBytes) help;
} RtDiagnostic;

/* One use of a pass. Its functions take `host`, on the thread that made the call. */
typedef struct {
    void *host;
    RtBytes release;           /* The release of rt that is calling. */
    RT_SLICE(RtBytes) options; /* The value of each option, in the order of declaration. */
    /* The whole module in MLIR's generic form, without the bytes of its weights. A location is
     * wrapped as `fused<{rt.span = array<i64: START, END>}>[...]`, for bytes of `source`. Give a new
     * op the location of the one that it replaces. */
    RtBytes ir;
    size_t root; /* The op to run on, counted from 0 in the order of `ir`. Change nothing outside it. */
    RtBytes source_name;
    RtBytes source;
    RT_SLICE(RtBytes) weights; /* The names that `dense_resource` attributes use. */

    RtLoan (*borrow_weight)(void *host, size_t index);
    /* Gives the changed module, in either form. Without this call, nothing changes. */
    void (*set_ir)(void *host, RtBytes ir);
    /* Adds or replaces a weight. The others stay as they are. */
    void (*set_weight)(void *host, RtBytes name, RtBytes bytes);
    void (*report)(void *host, const RtDiagnostic *diagnostic);
    /* Adds to a figure of `--mlir-pass-statistics`. */
    void (*count)(void *host, RtBytes name, size_t amount);
} RtCall;

typedef struct {
    RtBytes name;
    RtBytes default_value;
    RtBytes doc;
} RtOption;

typedef struct {
    RtBytes name;  /* Its flag: a letter, then letters, digits, `-` and `_`. */
    RtBytes doc;   /* Markdown. The first paragraph is shown by `--help`. */
    RtBytes point; /* Where in the default pipeline it runs, such as `graph-end`; or empty. */
    RT_SLICE(RtOption) options;
    const void *data; /* For the two functions. */
    /* Reports an error if the options are bad. The call has no IR. May be null. */
    void (*check)(const void *data, const RtCall *call);
    void (*run)(const void *data, const RtCall *call);
} RtPass;

typedef struct {
    uint32_t version; /* RT_PLUGIN_VERSION. */
    RtBytes release;  /* The release of rt that it was built for; only messages use it. */
    RT_SLICE(RtPass) passes;
} RtPlugin;

const RtPlugin *rt_pass_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
