/* A plugin in C. Macros choose its version, its pass's name and point, and the IR that it gives. */

#include <stdio.h>
#include <string.h>

#include "rt_plugin.h"

#ifndef VERSION
#define VERSION RT_PLUGIN_VERSION
#endif
#ifndef NAME
#define NAME "weigh"
#endif
#ifndef POINT
#define POINT ""
#endif

#define TEXT(literal) {literal, sizeof literal - 1}

static void run(const void *data, const RtCall *call) {
    size_t bytes = 0;
    for (size_t index = 0; index < call->weights.len; index++) {
        RtLoan loan = call->borrow_weight(call->host, index);
        bytes += loan.bytes.len;
        loan.release(loan.owner);
    }
    char message[100];
    RtBytes unit = call->options.data[0];
    snprintf(message, sizeof message, "%zu %.*s", bytes, (int)unit.len, unit.data);
    RtDiagnostic warning = {RT_WARNING, TEXT("weigh::total"), {message, strlen(message)}};
    call->report(call->host, &warning);

    RtBytes ir = call->options.data[1];
    if (ir.len > 0) call->set_ir(call->host, ir);
}

static const RtOption OPTIONS[] = {
    {TEXT("unit"), TEXT("bytes"), TEXT("What to call a byte.")},
    {TEXT("ir"), TEXT(""), TEXT("The IR to give back.")},
};
static const RtPass PASS = {
    TEXT(NAME), TEXT("Adds up the weights."), TEXT(POINT), {OPTIONS, 2}, NULL, NULL, run,
};
static const RtPlugin PLUGIN = {VERSION, TEXT("9.9.9"), {&PASS, 1}};

const RtPlugin *rt_pass_plugin(void) { return &PLUGIN; }
