#include "read/invocation.h"

#include "base/notice.h"
#include "base/text.h"

const char *invocation_value(const text_list *words, const char *flag)
{
    size_t length = strlen(flag);
    for (size_t i = 0; i < words->count && !text_equals(words->items[i], "--"); i++) {
        const char *word = words->items[i];
        if (text_starts_with(word, flag) && word[length] == '=')
            return word + length + 1;
        if (text_equals(word, flag))
            return i + 1 < words->count ? words->items[i + 1] : "";
    }
    return NULL;
}

bool invocation_has(const text_list *words, const char *flag)
{
    return invocation_value(words, flag) != NULL;
}

/* The p of "-p PID", "-pPID" or "-gp PID" in `word`; or NULL. */
static const char *find_period_flag(const char *word, const char *next, uint32_t pid)
{
    const char *letter = word[0] == '-' && word[1] != '-' ? strchr(word, 'p') : NULL;
    uint64_t value;
    return letter && text_to_number(letter[1] ? letter + 1 : next, &value) && value == pid ? letter
                                                                                           : NULL;
}

void invocation_warn_of_attaching(const char *program, const char *const *words, size_t count,
                                  uint32_t pid)
{
    struct out meant = {0};
    out_shell_word(&meant, program);
    bool is_mended = false;
    for (size_t i = 0; i < count; i++) {
        char *word = mem_string(words[i]);
        const char *letter =
            is_mended ? NULL : find_period_flag(word, i + 1 < count ? words[i + 1] : "", pid);
        if (letter)
            word[letter - word] = 'P';
        is_mended |= letter != NULL;
        out_char(&meant, ' ');
        out_shell_word(&meant, word);
        free(word);
    }
    if (is_mended)
        notice_warning(
            "this measured sleep, not process %u, because -p sets the period; to attach, run: %s",
            pid, out_string(&meant));
    out_abandon(&meant);
}
