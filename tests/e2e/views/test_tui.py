"""The TUI of report and annotate, in tmux."""

import re

from support.terminal import Terminal


def rows(screen):
    return [" ".join(re.sub("[█-▏#]", "", line).split()) for line in screen.splitlines()[4:-1]
            if line.strip()]


def test_rows_open_to_callees_and_callers(known):
    with Terminal("report", *known.words, "--sort", "symbol") as terminal:
        screen = terminal.wait_for("cpu-clock: 100 samples", "5 lost", "1 warning", "walk")
        assert rows(screen)[2:] == ["45.00% 45.00% 45 hash", "+ 40.00% 25.00% 25 store",
                                    "+ 40.00% 10.00% 10 parse", "+ 20.00% 20.00% 20 walk"]
        terminal.press("Enter")
        terminal.wait_for("40.00% -> parse", "20.00% -> walk", without=["-> hash"])
        terminal.press("C", "Down", "Down", "<")
        terminal.wait_for("30.00% <- parse", "15.00% <- store", without=["->"])
        terminal.press(">", "Home", "E")
        terminal.wait_for("30.00% -> hash", "15.00% -> hash", without=["<-"])
        terminal.press("C", "o")
        assert rows(terminal.wait_for(without=["Children"]))[0] == "+ 45.00% 45 hash"
        terminal.quit()


def test_search_zoom_and_events(known):
    with Terminal("report", *known.words, "--no-children") as terminal:
        terminal.wait_for("walk")
        terminal.press("/", "STOx", "BSpace", "Enter")
        terminal.wait_for("search: STO", "store", without=["walk"])
        terminal.press("t")
        terminal.wait_for("task: helper", "40 samples", "62.50%")
        terminal.press("Escape")
        terminal.wait_for("37.50%", without=["search:"])
        terminal.press("d")
        terminal.wait_for("object: program")
        terminal.press("Escape")
        terminal.wait_for("walk", without=["task:", "object:"])
        terminal.press("Tab")
        terminal.wait_for("page-faults: 7 samples", "100.00%")
        terminal.press("i")
        terminal.wait_for("x86-64", "were lost")
        terminal.press("q")
        terminal.quit()


def test_the_selection_stays_with_its_task_when_rows_are_remade(known):
    with Terminal("report", *known.words, "--no-children") as terminal:
        screen = terminal.wait_for("walk")
        assert rows(screen)[3].endswith("helper program hash")
        terminal.press("Down", "Down", "Down", "o", "t")
        terminal.wait_for("task: helper")
        terminal.quit()


def test_help_and_any_size(known):
    with Terminal("report", *known.words) as terminal:
        terminal.wait_for("walk")
        terminal.press("?")
        terminal.wait_for("annotate the function")
        for size in (3, 2), (1, 1), (70, 9):
            terminal.resize(*size)
        terminal.wait_for("Keys", without=["annotate the function      xx"])
        terminal.press("q", "End")
        assert terminal.wait_for("walk", without=["Keys"]).splitlines()[8].startswith(" ? help")
        terminal.resize(100, 30)
        terminal.wait_until(lambda screen: screen.splitlines()[-1].startswith(" ? help") and
                            len(rows(screen)) == 9)
        terminal.quit()


def test_annotation_opens_from_a_row(board):
    with Terminal("report", *board.words, "--no-children") as terminal:
        terminal.wait_for("control_task")
        terminal.press("/", "control_task", "Enter", "a")
        terminal.wait_for("control_task in", "nop")
        terminal.press("Home")
        terminal.wait_for("SPIN(TURNS_IN_US(400));")
        terminal.press("s")
        terminal.wait_for(without=["SPIN("])
        terminal.press("/", "bne", "Enter")
        terminal.wait_for("bne", "(up)")
        terminal.press("q")
        terminal.wait_for("search: control_task")
        terminal.quit()


def test_a_fault_comes_first_and_the_cost_is_in_the_heading(stopped):
    with Terminal("report", *stopped.words) as terminal:
        terminal.wait_for("The firmware stopped in <b>filter", "longest interrupt 12.000 us")
        terminal.press("Enter")
        terminal.wait_for("The firmware stopped (i)", without=["stopped in"])
        terminal.quit()


def test_hostile_names_stay_text(hostile):
    with Terminal("report", *hostile.words) as terminal:
        terminal.wait_for("two\\x0alines", "\\x1b]0;title\\x07\\x1b[2J", "(1) %s%n", "bad\\xff")
        terminal.press("/", "title", "Enter", "t", "a")
        terminal.wait_for("\\x1b[2J in program: 10 samples")
        terminal.press("q")
        terminal.quit()


def test_keys_come_from_the_terminal_when_input_is_a_pipe_and_colour_can_be_refused(known):
    with Terminal("report", "-i", "-", standard_input=known.path,
                  environment=["NO_COLOR=1", "LC_ALL=C"]) as terminal:
        terminal.wait_for("walk", "##")
        assert not re.search(r"\x1b\[[\d;]*[34][0-8]m", terminal.screen(with_escapes=True))
        terminal.quit()


def test_stdio_and_dumb_terminals_get_text(known):
    unknown = ["TERM=no-such", "LSAN_OPTIONS=detect_leaks=0"]  # ncurses leaks when it gives up
    for words, environment in (["--stdio"], []), ([], ["TERM=dumb"]), ([], unknown):
        with Terminal("report", *known.words, "-g", "none", *words,
                      environment=environment) as terminal:
            terminal.wait_for("# Children", "exit status 0")
