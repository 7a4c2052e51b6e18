#include "access/library.h"

#include "symbol/binary.h"

enum {
    LONGEST_FUNCTION = 4 << 20
};

struct code_key {
    uint64_t object, place;
};

struct known_function {
    struct code_key key; /* by address */
    struct flow_graph graph;
};

struct known_path {
    struct code_key key; /* by offset */
    struct path path;
};

struct code_library {
    const struct recording *recording;
    struct symbolizer *symbolizer;
    TABLE(struct known_function) functions;
    TABLE(struct known_path) paths;
    struct arena arena;
};

struct code_library *code_library_new(const struct recording *recording,
                                      struct symbolizer *symbolizer)
{
    struct code_library *library = mem_new(struct code_library);
    library->recording = recording;
    library->symbolizer = symbolizer;
    return library;
}

void code_library_free(struct code_library *library)
{
    vec_each(function, &library->functions)
        flow_graph_free(&function->graph);
    table_free(&library->functions);
    table_free(&library->paths);
    arena_free(&library->arena);
    free(library);
}

const struct recording *code_library_recording(const struct code_library *library)
{
    return library->recording;
}

/* Only decoding from a function's start finds where its instructions begin, and its branches. */
const struct flow_graph *code_library_function(struct code_library *library, uint32_t object,
                                               uint64_t offset, uint64_t *address)
{
    struct binary *binary = symbolizer_binary(library->symbolizer, object, NULL);
    struct extent extent;
    if (!binary || !instruction_set_is_known(binary_file(binary)->arch) ||
        !binary_address(binary, offset, address) || !binary_function(binary, *address, &extent))
        return NULL;

    struct known_function blank = {.key = {object, extent.start}};
    uint32_t id = table_intern(&library->functions, &blank, sizeof blank.key);
    struct flow_graph *graph = &library->functions.items[id].graph;
    if (graph->arch == ARCH_UNKNOWN) {
        struct bytes code = elf_file_loaded(binary_file(binary), extent.start);
        code.size = (size_t)MIN(MIN(code.size, LONGEST_FUNCTION), extent.end - extent.start);
        flow_graph_build(graph, binary_file(binary)->arch, code, extent.start);
    }
    return graph;
}

static struct path find_path(struct code_library *library, uint32_t object, uint64_t offset)
{
    uint64_t address;
    const struct flow_graph *graph = code_library_function(library, object, offset, &address);
    return graph ? path_through(graph, address, &library->arena)
                 : (struct path){.stalled = NO_STEP};
}

struct path code_library_path(struct code_library *library, uint32_t object, uint64_t offset)
{
    size_t known = library->paths.count;
    struct known_path blank = {.key = {object, offset}};
    uint32_t id = table_intern(&library->paths, &blank, sizeof blank.key);
    if (id == known)
        library->paths.items[id].path = find_path(library, object, offset);
    return library->paths.items[id].path;
}
