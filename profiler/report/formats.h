/* The writers of reports, one to a file. report.c lists them. Each is false if memory is short. */
#pragma once

#include "profiler/report/view.h"

typedef bool gp_report_writer(const struct gp_view *view, const gp_report_options *options,
                              FILE *stream);

gp_report_writer gp_write_top, gp_write_tree, gp_write_callers, gp_write_threads, gp_write_folded,
    gp_write_json, gp_write_html, gp_write_svg, gp_write_pprof, gp_write_cpuprofile,
    gp_write_callgrind, gp_write_speedscope, gp_write_firefox;
