// The view, kept in the address. It is the page's only state: every control and figure is drawn
// from it, so reloading, Back and a copied link agree.
/* exported Address */

// Browsers refuse a page that rewrites its address much more often than this.
const LEAST_MS_BETWEEN_WRITES = 100;

class Address {
  constructor(onChange) {
    Object.assign(this, {onChange, gesture: null, timer: 0, lastWrite: -Infinity});
    this.read();
    addEventListener('popstate', () => {
      this.read();
      onChange();
    });
  }

  read() {
    clearTimeout(this.timer);
    this.timer = 0;
    this.gesture = null;
    this.state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  }

  get hash() {
    const members = Object.entries(this.state).sort(([a], [b]) => (a < b ? -1 : 1));
    return `#${new URLSearchParams(members)}`.replace(/%2C/g, ',');
  }

  // How many steps were taken since the page was opened.
  get depth() {
    return history.state ? history.state.depth : 0;
  }

  // Sets members, and removes those given as null or ''. That is one step for Back, but changes in
  // a row that name the same gesture, such as the keys of a search, share theirs.
  change(changes, gesture = null) {
    const continues = gesture !== null && gesture === this.gesture;
    if (!continues && this.timer) this.rewrite();
    const earlier = this.hash;
    this.state = Object.fromEntries(Object.entries({...this.state, ...changes})
      .filter(([, value]) => value !== null && value !== '')
      .map(([name, value]) => [name, String(value)]));
    this.onChange();
    if (this.hash === earlier) return;
    this.gesture = gesture;
    const wait = this.lastWrite + LEAST_MS_BETWEEN_WRITES - performance.now();
    if (!continues) history.pushState({depth: this.depth + 1}, '', this.hash);
    else if (wait <= 0) this.rewrite();
    else if (!this.timer) this.timer = setTimeout(() => this.rewrite(), wait);
  }

  // A change that is no step of its own.
  amend(changes) {
    this.gesture = 'amend';
    this.change(changes, this.gesture);
  }

  rewrite() {
    clearTimeout(this.timer);
    this.timer = 0;
    this.lastWrite = performance.now();
    history.replaceState({depth: this.depth}, '', this.hash);
  }

  endGesture() {
    if (this.timer) this.rewrite();
    this.gesture = null;
  }

  // Returns false if that would leave the page.
  goBack() {
    if (!this.depth) return false;
    this.endGesture();
    history.back();
    return true;
  }
}
