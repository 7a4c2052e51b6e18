#include "record/heap/preload/redirect.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

typedef ElfW(Sym) symbol_entry;
typedef ElfW(Rela) relocation_entry;

/* What a module's dynamic section leads to. */
struct tables {
    const struct module *module;
    const symbol_entry *symbols;
    const char *names;
    const uint32_t *hashes, *gnu_hashes;
    struct {
        const relocation_entry *entries;
        size_t count;
    } relocations[2];
};

struct job {
    const struct module *library;
    struct redirection *redirections;
    size_t count;
};

static struct tables tables_of(const struct module *module)
{
    struct tables tables = {.module = module};
    const program_header *dynamic = module_segment(module, PT_DYNAMIC, 0);
    if (!dynamic)
        return tables;
    for (const ElfW(Dyn) *entry = (const void *)(module->bias + dynamic->p_vaddr); entry->d_tag;
         entry++) {
        /* The loader adds the bias in place, unless the section is read-only. */
        const void *table =
            (const void *)(entry->d_un.d_ptr + (dynamic->p_flags & PF_W ? 0 : module->bias));
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = table;
        else if (entry->d_tag == DT_HASH)
            tables.hashes = table;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hashes = table;
        else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
            tables.relocations[entry->d_tag == DT_JMPREL].entries = table;
        else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
            tables.relocations[entry->d_tag == DT_PLTRELSZ].count =
                entry->d_un.d_val / sizeof(relocation_entry);
    }
    return tables;
}

/* Only the hash tables say it. In GNU's, the last symbol ends the last chain. */
static size_t count_symbols(const struct tables *tables)
{
    const uint32_t *header = tables->gnu_hashes;
    if (!header)
        return tables->hashes ? tables->hashes[1] : 0;
    uint32_t bucket_count = header[0], first_hashed = header[1], filter_words = header[2];
    const uint32_t *buckets = (const uint32_t *)((const uintptr_t *)(header + 4) + filter_words);
    const uint32_t *chains = buckets + bucket_count;
    uint32_t last = 0;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = MAX(last, buckets[i]);
    if (last < first_hashed)
        return first_hashed;
    while (!(chains[last - first_hashed] & 1))
        last++;
    return last + 1;
}

static void overwrite(const struct module *module, uintptr_t address, uintptr_t value)
{
    const program_header *segment = module_segment(module, PT_LOAD, address);
    const program_header *sealed = module_segment(module, PT_GNU_RELRO, address);
    if (!segment)
        return;
    uintptr_t page_size = (uintptr_t)getpagesize();
    uintptr_t page = address & -page_size;
    /* The loader seals only whole pages. */
    bool is_sealed = sealed && page + page_size <= module->bias + sealed->p_vaddr + sealed->p_memsz;
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                     (segment->p_flags & PF_W && !is_sealed ? PROT_WRITE : 0);
    if (mprotect((void *)page, page_size, protection | PROT_WRITE) != 0)
        return;
    *(uintptr_t *)address = value;
    mprotect((void *)page, page_size, protection);
}

static struct redirection *redirection_named(const struct job *job, const char *name)
{
    for (size_t i = 0; i < job->count; i++) {
        if (strcmp(job->redirections[i].name, name) == 0)
            return &job->redirections[i];
    }
    return NULL;
}

static bool is_defined_function(const symbol_entry *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

static bool is_exported_by_us(const char *name)
{
    struct module found, ours;
    return module_at((uintptr_t)dlsym(RTLD_DEFAULT, name), &found) &&
           module_at((uintptr_t)redirect, &ours) && found.bias == ours.bias;
}

/* What the slot that refers to this symbol should hold; or 0, if it is to stay. */
static uintptr_t new_binding(const struct job *job, const struct tables *tables,
                             const symbol_entry *symbol, const uintptr_t *slot)
{
    const struct module *library = job->library;
    const char *name = tables->names + symbol->st_name;
    if (tables->module->bias == library->bias) {
        bool is_wrapped = is_defined_function(symbol) && is_exported_by_us(name);
        const struct redirection *redirection = is_wrapped ? redirection_named(job, name) : NULL;
        return redirection  ? redirection->original
               : is_wrapped ? library->bias + symbol->st_value
                            : 0;
    }
    if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT || !*slot ||
        !module_segment(library, PT_LOAD, *slot))
        return 0;
    const struct redirection *redirection = redirection_named(job, name);
    return redirection && *slot == redirection->original ? redirection->wrapper : 0;
}

static int rebind_module(struct dl_phdr_info *info, size_t size, void *job)
{
    (void)size;
    struct module module = {info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum};
    struct tables tables = tables_of(&module);
    for (size_t list = 0; tables.symbols && tables.names && list < COUNT_OF(tables.relocations);
         list++) {
        const relocation_entry *entries = tables.relocations[list].entries;
        for (size_t i = 0; entries && i < tables.relocations[list].count; i++) {
            size_t symbol = ELF64_R_SYM(entries[i].r_info);
            uintptr_t slot = module.bias + entries[i].r_offset;
            if (!symbol || entries[i].r_addend || slot % sizeof slot)
                continue;
            uintptr_t binding =
                new_binding(job, &tables, &tables.symbols[symbol], (const uintptr_t *)slot);
            if (binding)
                overwrite(&module, slot, binding);
        }
    }
    return 0;
}

/* The loader then finds the wrapper whenever it binds the name. */
static void rewrite_symbols(const struct job *job)
{
    const struct module *library = job->library;
    struct tables tables = tables_of(library);
    size_t count = tables.symbols && tables.names ? count_symbols(&tables) : 0;
    for (size_t i = 0; i < count; i++) {
        const symbol_entry *symbol = &tables.symbols[i];
        struct redirection *redirection =
            is_defined_function(symbol) ? redirection_named(job, tables.names + symbol->st_name)
                                        : NULL;
        if (!redirection || redirection->original)
            continue;
        redirection->original = library->bias + symbol->st_value;
        overwrite(library, (uintptr_t)&symbol->st_value, redirection->wrapper - library->bias);
    }
}

void redirect(const struct module *library, struct redirection *redirections, size_t count)
{
    struct job job = {library, redirections, count};
    rewrite_symbols(&job);
    dl_iterate_phdr(rebind_module, &job);
}
