#include "profiler/walk/sites.h"

#include <sys/param.h>

enum { FIRST_SIZE = 256 };

size_t gp_view_read(const struct gp_guest_view *view, uint64_t address, uint8_t *bytes, size_t size)
{
    size_t done = 0;
    for (struct gp_span span;
         done < size && view->find_bytes(view->context, address + done, &span);) {
        size_t part = MIN(size - done, span.end - (address + done));
        memcpy(bytes + done, span.bytes + (address + done - span.start), part);
        done += part;
    }
    return done;
}

static void free_evidence(struct gp_evidence *evidence)
{
    if (!evidence)
        return;
    gp_array_free(&evidence->ranges);
    gp_array_free(&evidence->bytes);
    free(evidence);
}

static bool still_holds(const struct gp_guest_view *view, const struct gp_evidence *evidence)
{
    const uint8_t *expected = evidence->bytes.items;
    struct gp_span span = {};
    GP_ARRAY_EACH (range, &evidence->ranges) {
        for (uint64_t at = range->start, size; at < range->end; at += size, expected += size) {
            if ((at < span.start || at >= span.end) && !view->find_bytes(view->context, at, &span))
                return false;
            size = MIN(range->end, span.end) - at;
            if (memcmp(span.bytes + (at - span.start), expected, size) != 0)
                return false;
        }
    }
    return true;
}

void gp_sites_clear(struct gp_sites *sites)
{
    for (size_t i = 0; sites->places && i <= sites->mask; i++)
        free_evidence(sites->places[i].evidence);
    free(sites->places);
    *sites = (struct gp_sites){};
}

static bool make_room(struct gp_sites *sites)
{
    if (2 * sites->count < sites->mask)
        return true;
    size_t size = sites->places ? 2 * (sites->mask + 1) : FIRST_SIZE;
    struct gp_sites larger = {calloc(size, sizeof(struct gp_site)), size - 1, sites->count};
    if (!larger.places)
        return false;
    for (size_t i = 0; sites->places && i <= sites->mask; i++)
        if (sites->places[i].key)
            *gp_site_place(&larger, sites->places[i].key) = sites->places[i];
    free(sites->places);
    *sites = larger;
    return true;
}

/* Takes the evidence. If memory is short, the answer is worked out again next time. */
static void remember(struct gp_sites *sites, struct gp_site site)
{
    if (!make_room(sites)) {
        free_evidence(site.evidence);
        return;
    }
    struct gp_site *place = gp_site_place(sites, site.key);
    sites->count += !place->key;
    free_evidence(place->evidence);
    *place = site;
}

static bool note_file_range(struct gp_walker *walker, const struct gp_code_mapping *mapping)
{
    GP_ARRAY_EACH (range, &walker->file_ranges)
        if (range->start == mapping->start && range->end == mapping->end)
            return true;
    return gp_array_push(&walker->file_ranges, (struct gp_interval){mapping->start, mapping->end});
}

struct gp_answer gp_ask_slowly(struct gp_walker *walker, const struct gp_arch *arch,
                               struct gp_question question)
{
    const struct gp_guest_view *view = &walker->view;
    struct gp_site site = {.key = gp_site_key(question)};
    const struct gp_site *known =
        walker->generated.count ? gp_site_place(&walker->generated, site.key) : nullptr;
    if (known && known->key && still_holds(view, known->evidence))
        return known->answer;

    /* A function may end in a call, and its mapping too. A trampoline may start one. */
    struct gp_code_mapping mapping;
    uint64_t address = gp_code_location(arch, question.pc);
    if ((!view->find_code(view->context, address - question.after_call, &mapping) &&
         !view->find_code(view->context, address, &mapping)) ||
        !(site.evidence = calloc(1, sizeof *site.evidence)))
        return site.answer;

    pthread_mutex_lock(&walker->lock);
    bool is_generated =
        gp_consult_sources(walker, arch, question, &mapping, &site.answer, site.evidence);
    bool is_complete = !walker->steps.out_of_memory;
    pthread_mutex_unlock(&walker->lock);
    if (is_generated && is_complete) {
        remember(&walker->generated, site);
        return site.answer;
    }
    free_evidence(site.evidence);
    site.evidence = nullptr;
    if (is_complete && note_file_range(walker, &mapping))
        remember(&walker->in_files, site);
    return is_complete ? site.answer : (struct gp_answer){};
}

void gp_walker_code_changed(struct gp_walker *walker, uint64_t start, uint64_t end)
{
    gp_sites_clear(&walker->generated);
    GP_ARRAY_EACH (range, &walker->file_ranges) {
        if (range->start < end && start < range->end) {
            gp_sites_clear(&walker->in_files);
            walker->file_ranges.count = 0;
        }
    }
}
