// What both kinds of page have around their views: the address, the search, the theme, the
// warnings and the command line.
/* global Address, byId, element, hideTooltip, oncePerFrame, parseSearch, remembering */
/* exported Shell, flagWords, showNotes */

const VIEW_PARTS = [['pick'], ['search'], ['function', 'object', 'line'], ['from', 'to'], ['view'],
  ['span', 'slower'], ['task', 'tid'], ['section'], ['rows'], ['invert']];

function flagWords({name, word}) {
  return [name && (name === 'input' ? '-i' : `--${name}`), word].filter(Boolean).join(' ');
}

// What the page holds. Each note is shown once, and false ones not at all.
function showNotes(notes) {
  const texts = [...new Set(notes.filter(Boolean))];
  byId('scope').hidden = !texts.length;
  byId('scope').append(...texts.map(text => element('li', {}, text)));
}

class Shell {
  // `page` has draw(state) and rewind(), which scrolls its views back to their starts.
  constructor(page, {title, warnings, functions}) {
    this.page = page;
    this.look = 0; // changes whenever all must be drawn again
    this.redraw = oncePerFrame(() => this.draw());
    this.address = new Address(this.redraw);
    this.search = remembering(text => {
      const {pattern, error} = parseSearch(text);
      const matches = pattern ? Uint8Array.from(functions, ({name}) => pattern.test(name)) : null;
      return {pattern, error, matches};
    });
    this.setTheme = remembering(theme => {
      document.documentElement.dataset.theme = theme;
      byId('theme').textContent = theme === 'dark' ? 'Light' : 'Dark';
      this.look++;
    });
    document.title = `${title} – bareperf`;
    byId('title').textContent = title;
    byId('warnings').hidden = !warnings.length;
    byId('warnings').append(...warnings.map(warning => element('li', {}, warning)));
    this.followControls();
    this.followWindow();
  }

  followControls() {
    const {address} = this;
    byId('search').oninput = () => address.change({search: byId('search').value}, 'search');
    byId('search').onblur = () => address.endGesture();
    byId('theme').onclick = () => address.change({theme: byId('theme').textContent.toLowerCase()});
    byId('reset').onclick = () => {
      const names = Object.keys(address.state).filter(name => !['event', 'theme'].includes(name));
      address.change(Object.fromEntries(names.map(name => [name, null])));
      this.page.rewind();
    };
    byId('copy').onclick = () => {
      getSelection().selectAllChildren(byId('command'));
      document.execCommand('copy');
    };
    document.onkeydown = press => this.press(press);
  }

  followWindow() {
    const refresh = () => {
      this.look++;
      this.redraw();
    };
    this.darkness = matchMedia('(prefers-color-scheme: dark)');
    this.darkness.onchange = this.redraw;
    addEventListener('pageshow', this.redraw);
    addEventListener('resize', refresh);
    // Whatever takes the focus must come to rest below the bar of filters.
    const bar = document.querySelector('nav');
    new ResizeObserver(() => {
      document.documentElement.style.scrollPaddingTop = `${bar.offsetHeight + 44}px`;
    }).observe(bar);
    // Browsers do not scroll to what is in the window, though the bar may hide it.
    document.addEventListener('focusin', ({target}) => {
      const isHidden = !bar.contains(target) &&
        target.getBoundingClientRect().top < bar.getBoundingClientRect().bottom;
      if (isHidden && target.matches(':focus-visible')) target.scrollIntoView({block: 'start'});
    });
  }

  press(press) {
    if (press.key === 'Escape') {
      press.preventDefault();
      if (!this.address.goBack()) this.widen();
    } else if (press.key === '/' && !press.target.matches('input, select')) {
      press.preventDefault();
      byId('search').select();
    }
  }

  // A link opens with no step to take back, so its view is undone a part at a time.
  widen() {
    const {address} = this;
    const {zoom} = address.state;
    const part = VIEW_PARTS.find(names => names.some(name => name in address.state)) || [];
    address.amend(zoom ? {zoom: zoom.split('.').slice(0, -1).join('.')}
      : Object.fromEntries(part.map(name => [name, null])));
  }

  draw() {
    const {state} = this.address;
    const isDark = state.theme ? state.theme === 'dark' : this.darkness.matches;
    this.setTheme(isDark ? 'dark' : 'light');
    const search = this.search(state.search);
    if (byId('search').value !== (state.search || '')) byId('search').value = state.search || '';
    byId('search').setAttribute('aria-invalid', Boolean(search.error));
    byId('search-error').textContent = search.error || '';
    hideTooltip();
    this.page.draw(state, search, this.look);
  }
}
