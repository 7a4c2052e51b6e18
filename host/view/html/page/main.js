// A profile's page: draws every view from the address.
/* global CodeView, Filters, FlameGraph, FunctionTable, IntervalPanel, KIND, LatencyTables, Shell,
   Timeline, Tracks, byId, flameRoot, formatAmount, formatDoubts, formatPeriod, formatPlural,
   formatShare, functionColour, loadProfile, matchedWeight, nameFunction, readData, remembering,
   selectSamples, showSummary */

function describeBox({weight, samples, sums, isInlined, function: named}) {
  return [
    `${formatShare(weight, sums.weight)} of the selection`,
    sums.unit && formatPeriod(weight, sums.unit),
    formatPlural(samples, 'sample'),
    isInlined && 'inlined',
    named && named.object,
  ].filter(Boolean);
}

class ProfilePage {
  constructor(profile) {
    this.profile = profile;
    const others = profile.files.length > 1 ? ` and ${profile.files.length - 1} more` : '';
    this.shell = new Shell(this, {...profile, title: profile.title + others});
    const address = this.address = this.shell.address;
    showSummary(profile);
    this.tracks = new Tracks(profile);
    this.filters = new Filters(profile, this.tracks, address);
    this.timeline = new Timeline(profile, this.tracks, this.filters, address);
    this.latency = new LatencyTables(this);
    this.interval = new IntervalPanel(this);
    this.functions = new FunctionTable(profile, address);
    this.code = new CodeView(profile, address);
    this.flame = new FlameGraph('flame', {
      colour: functionColour,
      describe: describeBox,
      amount: ({weight, sums: {unit}}) => (unit ? formatAmount(weight, unit) : String(weight)),
      onZoom: (zoom, {function: named}) => address.change(
        {zoom, ...named && named.kind !== KIND.task && nameFunction(profile, named)}),
    });
    byId('unzoom').onclick = () => this.restartFlame({zoom: null});
    byId('invert').onclick = () =>
      this.restartFlame({zoom: null, invert: address.state.invert ? null : 1});

    this.sums = remembering(filter => selectSamples(profile, filter));
    this.root = remembering((sums, isInverted) => flameRoot(profile, sums, isInverted));
    this.matched = remembering((sums, matches) =>
      (matches ? `${formatShare(matchedWeight(profile, sums, matches), sums.weight)} match` : ''));
  }

  restartFlame(changes) {
    this.address.change(changes);
    this.rewind();
  }

  rewind() {
    this.flame.rewind();
  }

  draw(state, {matches}, look) {
    const filter = this.filters.show(state);
    const sums = this.sums(filter);
    const {event} = filter;
    byId('selected').textContent = formatPlural(sums.samples, 'sample') +
      (sums.samples ? `, ${formatPeriod(sums.period, event)}${formatDoubts(event)}` : '');
    byId('matched').textContent = this.matched(sums, matches);
    byId('invert').setAttribute('aria-pressed', Boolean(state.invert));
    this.interval.show(this.timeline.show(sums, filter, state, look), event);
    this.latency.show(filter, state);
    this.flame.show(this.root(sums, Boolean(state.invert)), state.zoom, matches, look);
    byId('unzoom').disabled = !this.flame.zoomed.parent;
    this.code.show(sums, this.functions.show(sums, state, matches, look), state.line);
  }
}

new ProfilePage(loadProfile(readData())).shell.draw();
