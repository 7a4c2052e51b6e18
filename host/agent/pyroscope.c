#include "agent/pyroscope.h"

#include "base/input.h"
#include "base/late_library.h"
#include "base/notice.h"
#include "base/text.h"
#include "read/text/lines.h"
#include "record/clock.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define CURL_FUNCTIONS(each)                                                                       \
    each(curl_easy_init) each(curl_easy_cleanup) each(curl_easy_setopt) each(curl_easy_perform)    \
        each(curl_easy_getinfo) each(curl_easy_strerror) each(curl_easy_escape) each(curl_free)    \
            each(curl_slist_append) each(curl_slist_free_all)

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

enum {
    LONGEST_QUOTED_REPLY = 300,
    LONGEST_SECRET = 64 << 10,
};

struct pyroscope {
    struct {
        CURL_FUNCTIONS(LATE_FUNCTION)
    } curl;
    CURL *handle;
    struct curl_slist *headers;
    char *endpoint; /* with the parameters that every push has */
    char *secret;   /* or NULL */
    const char *secret_path;
    bool has_token, was_denied;
    struct out reply;
    char failure[CURL_ERROR_SIZE];
    uint64_t deadline_ms;
};

#define SET(server, option, value) (server)->curl.curl_easy_setopt((server)->handle, option, value)

static bool consists_of(const char *text, size_t length, const char *letters)
{
    return length && strspn(text, letters) >= length;
}

static struct error *check_url(const struct pyroscope_options *options)
{
    const char *url = options->url;
    if (strchr(url, '@'))
        return error_usage("--push must not hold credentials, since anyone can read a command "
                           "line; put them in a file, and name it with --basic-auth-file");
    bool is_plain = text_starts_with(url, "http://");
    if ((!is_plain && !text_starts_with(url, "https://")) || strpbrk(url, "?# "))
        return error_usage("--push takes the server's address, as in http://localhost:4040");
    const char *host = strchr(url, '/') + 2;
    if (is_plain && (options->token_path || options->basic_auth_path) &&
        !text_starts_with(host, "localhost:") && !text_starts_with(host, "127.0.0.1:"))
        notice_warning("credentials cross the network unencrypted; use https://");
    return NULL;
}

/* As "service{name=value,name=value}", a syntax that has no way to quote. */
static struct error *write_series(const struct pyroscope_options *options, struct out *series)
{
    if (!consists_of(options->service, strlen(options->service), NAME_LETTERS "-/"))
        return error_usage("Pyroscope allows only letters, digits and _.-/ in a service's name");
    out_format(series, "%s{", options->service);
    bool names_host = false;
    vec_each(label, &options->labels) {
        size_t length = strcspn(*label, "=");
        const char *value = *label + length;
        if (!consists_of(*label, length, NAME_LETTERS) || is_digit(**label) ||
            text_starts_with(*label, "__") || !*value || !value[1] || strpbrk(value, ",{}"))
            return error_usage("--label '%s' is not NAME=VALUE, with letters, digits and _ in the "
                               "name, and no comma or brace in the value",
                               *label);
        names_host |= text_starts_with(*label, "host=");
        out_format(series, "%s%s", label == options->labels.items ? "" : ",", *label);
    }
    struct utsname system;
    if (!names_host && uname(&system) == 0 && !strpbrk(system.nodename, ",{}"))
        out_format(series, "%shost=%s", options->labels.count ? "," : "", system.nodename);
    out_char(series, '}');
    return NULL;
}

static struct error *choose_endpoint(struct pyroscope *server,
                                     const struct pyroscope_options *options)
{
    struct out series = {0};
    struct error *error = write_series(options, &series);
    if (!error) {
        char *name = server->curl.curl_easy_escape(server->handle, out_string(&series), 0);
        int length = (int)strlen(options->url) - text_ends_with(options->url, "/");
        server->endpoint = mem_format("%.*s/ingest?format=pprof&name=%s&spyName=bareperf", length,
                                      options->url, name ? name : "");
        server->curl.curl_free(name);
    }
    out_abandon(&series);
    return error;
}

/* Not through lines_next(), which would take a part of a secret for a log's timestamp. */
static struct error *read_secret(const char *path, char **secret)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    static const char spaces[] = " \t\r\n";
    struct bytes input;
    TRY(input_open(path, &input));
    struct error *error = error_within(text_input_to_utf8(&input), "%s", path);
    char *text = mem_format("%.*s", (int)MIN(input.size, LONGEST_SECRET + 1), input.data);
    bool is_whole = strlen(text) == input.size && input.size <= LONGEST_SECRET;
    input_close(&input);
    char *start = text + (text_starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0);
    start += strspn(start, spaces);
    for (char *end = strchr(start, '\0'); end > start && strchr(spaces, end[-1]);)
        *--end = '\0';
    if (!error && (!is_whole || !*start || strpbrk(start, "\r\n")))
        error = error_new("%s must hold the credentials alone, on one line", path);
    *secret = error ? NULL : mem_string(start);
    free(text);
    return error;
}

static struct error *check_secret(const struct pyroscope *server, const char *secret)
{
    if (!server->has_token)
        return strchr(secret, ':') ? NULL
                                   : error_new("%s must hold USER:PASSWORD", server->secret_path);
    if (consists_of(secret, strlen(secret), NAME_LETTERS "-~+/=:!#$%&*?@^|,;()[]{}<>"))
        return NULL;
    return error_new("%s must hold the token alone, without 'Bearer', quotes or blanks",
                     server->secret_path);
}

/* After a failure, the earlier credentials stay. */
static struct error *load_credentials(struct pyroscope *server)
{
    char *secret;
    TRY(read_secret(server->secret_path, &secret));
    struct error *error = check_secret(server, secret);
    if (error) {
        free(secret);
        return error;
    }
    free(server->secret);
    server->secret = secret;
    SET(server, CURLOPT_HTTPAUTH, server->has_token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
    SET(server, server->has_token ? CURLOPT_XOAUTH2_BEARER : CURLOPT_USERPWD, secret);
    return NULL;
}

/* They may have been renewed. A pipe gave all that it had at the start. */
static void reload_credentials(struct pyroscope *server)
{
    struct stat status;
    if (server->secret_path && stat(server->secret_path, &status) == 0 && S_ISREG(status.st_mode))
        error_free(load_credentials(server));
}

static struct error *add_credentials(struct pyroscope *server,
                                     const struct pyroscope_options *options)
{
    if (options->token_path && options->basic_auth_path)
        return error_usage("give --token-file or --basic-auth-file, not both");
    server->has_token = options->token_path;
    server->secret_path = server->has_token ? options->token_path : options->basic_auth_path;
    return server->secret_path ? load_credentials(server) : NULL;
}

static void add_header(struct pyroscope *server, const char *name, const char *value)
{
    char *header = mem_format("%s: %s", name, value);
    server->headers = server->curl.curl_slist_append(server->headers, header);
    free(header);
}

static size_t take_reply(const char *bytes, size_t size, size_t count, void *context)
{
    struct out *reply = context;
    out_bytes(reply, bytes, MIN(size * count, LONGEST_QUOTED_REPLY - reply->size));
    return size * count;
}

static int check_deadline(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                          curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    struct pyroscope *server = context;
    return record_clock_ms() >= __atomic_load_n(&server->deadline_ms, __ATOMIC_RELAXED);
}

static struct error *configure(struct pyroscope *server, const struct pyroscope_options *options)
{
    TRY(check_url(options));
    TRY(error_within(LATE_LIBRARY_LOAD("libcurl.so.4", CURL_FUNCTIONS, &server->curl),
                     "--push needs libcurl (on Debian, libcurl4)"));
    if (!(server->handle = server->curl.curl_easy_init()))
        return error_new("cannot start libcurl");
    TRY(choose_endpoint(server, options));
    TRY(add_credentials(server, options));
    if (options->ca_path && access(options->ca_path, R_OK) != 0)
        return error_errno("cannot read %s", options->ca_path);
    if (options->ca_path)
        SET(server, CURLOPT_CAINFO, options->ca_path);
    const char *tenant = options->tenant;
    if (tenant && !consists_of(tenant, strlen(tenant), NAME_LETTERS "!-*'()"))
        return error_usage("Pyroscope allows only letters, digits and !-_.*'() in a tenant");
    if (tenant)
        add_header(server, "X-Scope-OrgID", tenant);
    add_header(server, "Content-Type", "application/octet-stream");
    SET(server, CURLOPT_HTTPHEADER, server->headers);
    SET(server, CURLOPT_USERAGENT, "bareperf/" BAREPERF_VERSION);
    SET(server, CURLOPT_NOSIGNAL, 1L);
    SET(server, CURLOPT_TIMEOUT_MS, (long)(options->timeout_s * 1000));
    SET(server, CURLOPT_ERRORBUFFER, server->failure);
    SET(server, CURLOPT_WRITEFUNCTION, take_reply);
    SET(server, CURLOPT_WRITEDATA, &server->reply);
    SET(server, CURLOPT_XFERINFOFUNCTION, check_deadline);
    SET(server, CURLOPT_XFERINFODATA, server);
    SET(server, CURLOPT_NOPROGRESS, 0L);
    return NULL;
}

struct error *pyroscope_open(const struct pyroscope_options *options, struct pyroscope **server)
{
    struct pyroscope *opened = mem_new(struct pyroscope);
    opened->deadline_ms = UINT64_MAX;
    struct error *error = configure(opened, options);
    if (error)
        pyroscope_close(opened);
    else
        *server = opened;
    return error;
}

void pyroscope_close(struct pyroscope *server)
{
    if (!server)
        return;
    if (server->handle) {
        server->curl.curl_easy_cleanup(server->handle);
        server->curl.curl_slist_free_all(server->headers);
    }
    free(server->endpoint);
    free(server->secret);
    out_abandon(&server->reply);
    free(server);
}

void pyroscope_set_deadline(struct pyroscope *server, uint64_t deadline_ms)
{
    __atomic_store_n(&server->deadline_ms, deadline_ms, __ATOMIC_RELAXED);
}

/* A proxy's error page may repeat the request, with its credentials in one form or another. */
static const char *quotable_reply(struct pyroscope *server)
{
    char *reply = (char *)out_string(&server->reply);
    reply[strcspn(reply, "\r\n")] = '\0';
    const char *password = server->secret ? strchr(server->secret, ':') : NULL;
    bool may_leak = server->secret && (strstr(reply, password ? password + 1 : server->secret) ||
                                       strcasestr(reply, "basic") || strcasestr(reply, "bearer"));
    return may_leak ? "" : reply;
}

static struct push_result judge_reply(struct pyroscope *server)
{
    long status = 0;
    curl_off_t retry_s = 0;
    server->curl.curl_easy_getinfo(server->handle, CURLINFO_RESPONSE_CODE, &status);
    server->curl.curl_easy_getinfo(server->handle, CURLINFO_RETRY_AFTER, &retry_s);
    server->was_denied = status == 401 || status == 403;
    if (status / 100 == 2)
        return (struct push_result){.outcome = PUSH_ACCEPTED};
    bool is_refusal = status == 400 || status == 413 || status == 422;
    const char *detail = is_refusal || status == 429     ? quotable_reply(server)
                         : server->was_denied            ? "check the credentials and the tenant"
                         : status == 404 || status < 400 ? "check the address after --push"
                                                         : "";
    return (struct push_result){
        is_refusal ? PUSH_REFUSED : PUSH_FAILED,
        mem_format("the server answered %ld%s%s", status, *detail ? ": " : "", detail),
        (uint64_t)MAX(retry_s, 0)};
}

struct push_result pyroscope_push(struct pyroscope *server, struct profile_facts facts,
                                  struct bytes profile)
{
    if (server->was_denied)
        reload_credentials(server);
    char *url = mem_format("%s&from=%" PRIu64 "&until=%" PRIu64, server->endpoint,
                           facts.start_ms / 1000, (facts.start_ms + facts.duration_ms) / 1000);
    SET(server, CURLOPT_URL, url);
    free(url);
    SET(server, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)profile.size);
    SET(server, CURLOPT_POSTFIELDS, profile.data);
    server->reply.size = 0;
    CURLcode code = server->curl.curl_easy_perform(server->handle);
    if (code == CURLE_OK)
        return judge_reply(server);
    const char *why = code == CURLE_ABORTED_BY_CALLBACK ? "it did not answer in time"
                      : *server->failure                ? server->failure
                                                        : server->curl.curl_easy_strerror(code);
    const char *advice = code == CURLE_PEER_FAILED_VERIFICATION
                             ? "; --ca-file names the authority of a private certificate"
                             : "";
    return (struct push_result){PUSH_FAILED, mem_format("%s%s", why, advice), 0};
}
