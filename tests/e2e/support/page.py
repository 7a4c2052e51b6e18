"""A page in a browser, used as a person would: by pointer and keys, and read from what it shows."""

import shlex

from support.command import bareperf

KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Shift": "\ue008", "Control": "\ue009", "Esc": "\ue00c",
        "End": "\ue010", "Left": "\ue012", "Up": "\ue013", "Right": "\ue014", "Down": "\ue015",
        "Delete": "\ue017"}
DRAWN = """
    const drawn = () =>
        new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    const find = selector => document.querySelector(selector);"""


def number(text):
    """Return the number in text such as "1,024 bytes"."""
    return int(text.split()[0].replace(",", ""))


class Page:
    def __init__(self, browser, path, view=""):
        self.browser, self.url = browser, path.as_uri()
        browser.open(self.url + view)

    def load(self, view):
        """Open a link to the page afresh."""
        self.browser.open(self.url + view)
        self.browser.command("Refresh")

    def run(self, body, *arguments):
        """Run a script, once the page has drawn what it was asked to."""
        return self.browser.run(f"""{DRAWN}
            await drawn();
            if (find('#failure')) throw find('#failure').textContent;
            {body}""", *arguments)

    def text(self, selector):
        """Return what an element shows, or None if it is hidden."""
        text = self.run("return find(a).checkVisibility() ? find(a).innerText : null;", selector)
        return text and " ".join(text.split())

    def value(self, selector):
        return self.run("return find(a).value;", selector)

    def view(self):
        return self.run("return location.hash;")

    def picture(self, selector):
        return self.run("return find(a).toDataURL();", selector)

    def rows(self, selector, exact=False):
        """Scroll through a list and return its cells' texts, or with `exact` their tooltips."""
        return self.run("""
            const list = find(a), rows = [], start = list.scrollTop;
            const count = Number(list.getAttribute('aria-rowcount'));
            while (rows.length < count) {
                const row = find(`${a}-${rows.length}`);
                if (row) rows.push([...row.cells].map(cell => b && cell.title || cell.textContent));
                else list.scrollTop = rows.length * list.querySelector('td').offsetHeight;
                if (!row) await drawn();
            }
            list.scrollTop = start;
            return rows;""", selector, exact)

    def own_samples(self):
        return {row[-2]: number(row[-3]) for row in self.rows("#functions", exact=True)
                if row[-3] != "0"}

    def repeat(self, folder, *flags, selector="#command", verb=None):
        """Run the command line that the page shows, or another with its flags, for its output."""
        program, own_verb, *words = shlex.split(self.run("return find(a).textContent;", selector))
        assert program == "bareperf"
        if verb:
            del words[words.index("--sort"):words.index("--sort") + 2]
        return bareperf(verb or own_verb, *words, *flags, cwd=folder).stdout

    def point(self, selector, along=0.5, down=None):
        """Return a move to a part of an element's width, and to some pixels below its top."""
        x, y = self.run("""
            find(a).scrollIntoView({block: 'nearest'});
            await drawn();
            const {left, top, width, height} = find(a).getBoundingClientRect();
            return [left + b * width, top + (c ?? height / 2)];""", selector, along, down)
        return {"type": "pointerMove", "x": round(x), "y": round(y), "duration": 0}

    def move(self, *actions):
        self.browser.perform({"type": "pointer", "id": "mouse", "actions": list(actions)})

    def click(self, *place):
        self.move(self.point(*place), {"type": "pointerDown", "button": 0},
                  {"type": "pointerUp", "button": 0})

    def drag(self, selector, start, end, down=None):
        self.move(self.point(selector, start, down), {"type": "pointerDown", "button": 0},
                  self.point(selector, end, down), {"type": "pointerUp", "button": 0})

    def press(self, *keys):
        """Each is text to type, a name from KEYS, or a chord such as "Control+a"."""
        actions = []
        for key in keys:
            chord = key.split("+")
            for held in [chord] if chord[0] in KEYS else key:
                codes = [KEYS.get(name, name) for name in held]
                actions += [{"type": "keyDown", "value": code} for code in codes]
                actions += [{"type": "keyUp", "value": code} for code in reversed(codes)]
        self.run("")
        self.browser.perform({"type": "key", "id": "keys", "actions": actions})

    def focus(self, selector):
        self.run("find(a).focus();", selector)

    def type(self, selector, text, *then):
        self.focus(selector)
        self.press("Control+a", "Delete", text, *then)

    def choose(self, selector, text):
        self.run("""
            find(a).selectedIndex = [...find(a).options].findIndex(option => option.text === b);
            if (find(a).selectedIndex < 0) throw `no choice ${b}`;
            find(a).dispatchEvent(new Event('change'));""", selector, text)

    def step_back(self):
        """Press Esc, and wait for the browser to go back."""
        self.run("window.popped = new Promise(done => addEventListener('popstate', done));")
        self.press("Esc")
        self.run("await popped;")
