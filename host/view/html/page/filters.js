// The filters: from the address to a selection, to the controls, and to a command line.
/* global SpanFilter, byId, flagWords, formatSeconds, formatTime, parseSeconds, parseTime,
   remembering */
/* exported Filters */

const TIME_FIELDS = ['from', 'to'];

// --comm splits its value at commas outside brackets.
function fitsCommFlag({name}) {
  return name && !name.replace(/<.*>|\(.*\)/g, '').includes(',');
}

class Filters {
  constructor(profile, tracks, address) {
    Object.assign(this, {profile, tracks, address});
    this.sections = [...new Set(profile.sites.section)].filter(id => id >= 0).sort((a, b) => a - b);
    this.resolve = remembering((...members) => this.select(...members));
    this.showRange = remembering((from, to) => this.fillTimeFields([from, to]));
    this.fillMenus();
    byId('event').onchange = () => address.change({event: byId('event').value});
    byId('section').onchange = () => address.change({section: byId('section').value});
    byId('task').onchange = () => address.change(this.taskChoices[byId('task').selectedIndex]);
    byId('span').onchange = () => address.change({span: byId('span').value, slower: null});
    byId('slower').onchange = () => address.change({slower: byId('slower').value.trim()});
    for (const id of TIME_FIELDS) byId(id).onchange = () => this.readTimeFields();
    byId('whole-time').onclick = () => this.chooseRange(null);
  }

  fillMenus() {
    const {events, tasks} = this.profile;
    const fill = (id, options, choiceCount) => {
      for (const [text, value] of options) byId(id).add(new Option(text, value));
      byId(id).parentNode.hidden = choiceCount < 2;
    };
    const namesakes = new Map(tasks.map(({name}) => [name, []]));
    for (const task of tasks) namesakes.get(task.name).push(task);
    const choices = [{label: 'All', task: null, tid: null}];
    namesakes.forEach((threads, name) => {
      if (threads.length > 1) {
        choices.push({label: `${name} (all ${threads.length})`, task: name, tid: null});
      }
      for (const {label, tid, needsTid} of threads) {
        if (needsTid || threads.length === 1) {
          choices.push({label, task: name, tid: needsTid ? tid : null});
        }
      }
    });
    this.taskChoices = choices.map(({task, tid}) => ({task, tid}));
    const {spanNames} = this.tracks;
    fill('event', events.map(({name}) => [name, name]), events.length);
    fill('task', choices.map(({label}, i) => [label, i]), tasks.length);
    fill('section', [['All', ''], ...this.sections.map(id => [id, id])], this.sections.length);
    fill('span', [['Anywhere', ''], ...spanNames.map(name => [name, name])], spanNames.length + 1);
  }

  // What the address asks for and the recording lacks is ignored, by the controls too.
  select(eventName, taskName, tidText, sectionText, fromText, toText, spanName, slowerText) {
    const {events, tasks, start, duration_ns: duration} = this.profile;
    const event = events.find(({name}) => name === eventName) || events.find(one => one.is_first);
    const named = tasks.filter(({name}) => name === taskName);
    const thread = named.find(({tid, needsTid}) => needsTid && String(tid) === tidText);
    const chosen = thread ? [thread] : named;
    const flags = new Uint8Array(tasks.length);
    for (const {id} of chosen) flags[id] = 1;
    const ends = [fromText, toText].map(text => parseSeconds(start, text || ''));
    const from = Math.max(ends[0] || 0, 0);
    const to = Number.isNaN(ends[1]) ? duration : Math.min(ends[1], duration);
    const asked = duration && from <= to && !ends.every(Number.isNaN) ? [from, to] : null;
    const hasSpans = event.slot_ns === 1 && this.tracks.spanNames.includes(spanName);
    const slower = parseTime(slowerText || '');
    return {
      event,
      chosen,
      tid: thread ? thread.tid : null,
      tasks: chosen.length ? flags : null,
      section: this.sections.find(id => String(id) === sectionText) ?? null,
      asked,
      range: asked && this.snap(asked, event.slot_ns),
      spans: hasSpans ? new SpanFilter(this.tracks, spanName, slower) : null,
    };
  }

  snap([from, to], slot) {
    return [from - from % slot, Math.min(to - to % slot + slot - 1, this.profile.duration_ns)];
  }

  // Returns the selection, which is the same object for as long as it holds.
  show(state) {
    const filter = this.resolve(state.event, state.task, state.tid, state.section, state.from,
      state.to, state.span, state.slower);
    const {event, chosen, tid, section, asked, range, spans} = filter;
    byId('event').value = event.name;
    byId('task').selectedIndex = this.taskChoices.findIndex(choice =>
      choice.task === (chosen.length ? chosen[0].name : null) && choice.tid === tid);
    byId('section').value = section ?? '';
    byId('span').value = spans ? spans.name : '';
    byId('span').disabled = event.slot_ns > 1;
    byId('slower').parentNode.hidden = !spans;
    if (filter !== this.shown) byId('slower').value = state.slower || '';
    const isUnread = Boolean(spans && state.slower && spans.slower === null);
    byId('slower').setAttribute('aria-invalid', isUnread);
    byId('slower-error').textContent = isUnread ? 'Give a time such as 500us or 2ms' : '';
    this.showRange(asked && state.from, asked && state.to, state);
    byId('whole-time').disabled = !range;
    byId('snap').textContent = String(range) === String(asked) ? '' :
      'This event has too many samples to keep their times, so the range is widened to whole ' +
      `slots of ${formatTime(event.slot_ns)}: ${this.seconds(range).join(' to ')} s.`;
    byId('command').textContent = this.command('report', filter);
    this.shown = filter;
    return filter;
  }

  seconds(range) {
    return range.map(time => formatSeconds(this.profile.start, time));
  }

  chooseRange(range, gesture) {
    const [from, to] = range ? this.seconds(range) : [null, null];
    this.address.change({from, to}, gesture);
  }

  // Not while the fields hold what they themselves last gave, as the user may be typing on.
  fillTimeFields(texts) {
    const whole = this.seconds([0, this.profile.duration_ns]);
    TIME_FIELDS.forEach((id, end) => {
      if (this.address.state !== this.typedState) byId(id).value = texts[end] || '';
      byId(id).placeholder = whole[end];
    });
    this.complain('');
  }

  complain(text) {
    byId('range-error').textContent = text;
    for (const id of TIME_FIELDS) byId(id).setAttribute('aria-invalid', Boolean(text));
  }

  readTimeFields() {
    const {start, duration_ns: duration} = this.profile;
    const texts = TIME_FIELDS.map(id => byId(id).value.trim());
    const [from, to] = texts.map((text, end) =>
      (text ? parseSeconds(start, text) : [-Infinity, Infinity][end]));
    const whole = this.seconds([0, duration]).join(' to ');
    if (Number.isNaN(from) || Number.isNaN(to)) this.complain(`Not applied: give ${whole}`);
    else if (from > to) this.complain('Not applied: From is after To');
    else if (to < 0 || from > duration) this.complain(`Not applied: the recording is ${whole}`);
    else {
      this.address.change({from: texts[0], to: texts[1]});
      this.typedState = this.address.state;
    }
  }

  // A list flag adds to its earlier values, so the page's choice takes the place of the export's.
  command(name, {event, chosen, tid, section, range, spans}) {
    const own = new Map();
    if (name === 'report') own.set('sort', 'dso,symbol').set('event', event.word);
    if (chosen.length && fitsCommFlag(chosen[0])) own.set('comm', chosen[0].word);
    if (tid !== null || (chosen.length && !own.has('comm'))) {
      own.set('tid', chosen.map(task => task.tid).join());
    }
    if (section !== null) own.set('section', String(section));
    if (range) own.set('time', this.seconds(range).join());
    if (spans) {
      own.set('span', spans.word);
      if (spans.slower !== null) {
        own.set('slower-than', formatTime(spans.slower, 15).replace(' ', '').replace('µ', 'u'));
      }
    }
    const kept = this.profile.flags.filter(flag => !own.has(flag.name));
    const added = [...own].map(([flag, word]) => ({name: flag, word}));
    return ['bareperf', name, ...[...kept, ...added].map(flagWords)].join(' ');
  }
}
