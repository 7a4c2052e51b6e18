// The timeline's axis, and the map of the whole recording above it.
/* global cssValue, formatSeconds, formatTime, lowerBound, prepareCanvas */
/* exported drawAxis, activityLevels, drawMap */

const AXIS_HEIGHT = 20;
const MAP_HEIGHT = 22;
const LEAST_TICK_SPACING = 96;

// Ticks are round in the recording's own clock. Returns the round time that their labels add to.
function drawAxis(canvas, start, [from, to]) {
  const context = prepareCanvas(canvas, AXIS_HEIGHT);
  const width = Math.max(canvas.clientWidth, 1);
  const rough = Math.max((to - from) * LEAST_TICK_SPACING / width, 1);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map(factor => factor * decade).find(size => size >= rough);
  const roundDown = (time, unit) => time - Number((start + BigInt(time)) % BigInt(unit));
  const power = Math.ceil(Math.log10(Math.max(to - from, 1)) + 0.5);
  const baseUnit = 10 ** (power === 10 ? 9 : power);
  const base = roundDown(Math.floor(from), baseUnit);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  for (let time = roundDown(Math.ceil(from) + step - 1, step); time <= to; time += step) {
    const x = Math.round((time - from) * width / (to - from));
    const label = formatTime(time - base, 9, Math.min(to - base, step * 100));
    context.fillStyle = cssValue('--idle');
    context.fillRect(x, 6, 1, AXIS_HEIGHT - 6);
    context.fillStyle = cssValue('--faint');
    if (x + context.measureText(label).width + 4 < width) context.fillText(label, x + 4, 15);
  }
  return formatSeconds(start, base);
}

function runLevels({runs, profile: {tasks, duration_ns: duration}}, width) {
  const levels = new Float64Array(width);
  for (let id = 0; id < runs.count; id++) {
    if (tasks[runs.task[id]].kind === 'idle') continue;
    const from = runs.start[id] * width / duration;
    const to = runs.end[id] * width / duration;
    for (let x = Math.floor(from); x < Math.min(to, width); x++) {
      levels[x] += Math.min(to, x + 1) - Math.max(from, x);
    }
  }
  return levels;
}

function sampleLevels({time, weight}, duration, width) {
  const levels = new Float64Array(width);
  for (let x = 0, i = 0; x < width; x++) {
    const end = lowerBound(time, (x + 1) * duration / width, i);
    for (; i < end; i++) levels[x] += weight[i];
  }
  return levels;
}

// For each pixel of the map, from 0 to 1: the time that tasks ran, or else the samples' weight.
// Of merged recordings, only some may have runs.
function activityLevels(tracks, {entries}, width) {
  const {duration_ns: duration, files} = tracks.profile;
  const scaled = levels => {
    const highest = Math.max(...levels) || 1;
    return levels.map(level => level / highest);
  };
  const ran = scaled(runLevels(tracks, width));
  if (tracks.runs.count && files.length === 1) return ran;
  return scaled(sampleLevels(entries, duration, width)).map((level, x) => Math.max(level, ran[x]));
}

function drawMap(canvas, levels, duration, view, range) {
  const context = prepareCanvas(canvas, MAP_HEIGHT);
  const edges = times => {
    const [left, right] = times.map(time => time * levels.length / duration);
    return [Math.min(left, levels.length - 3), Math.max(right - left, 3)];
  };
  context.fillStyle = cssValue('--idle');
  levels.forEach((level, x) => {
    if (level) context.fillRect(x, MAP_HEIGHT, 1, -Math.max(1, level * (MAP_HEIGHT - 4)));
  });
  context.fillStyle = context.strokeStyle = cssValue('--accent');
  if (range) context.fillRect(edges(range)[0], MAP_HEIGHT - 3, edges(range)[1], 3);
  if (view[1] - view[0] >= duration) return;
  const [left, width] = edges(view);
  context.strokeRect(left + 0.5, 0.5, width - 1, MAP_HEIGHT - 1);
  context.globalAlpha = 0.2;
  context.fillRect(left, 0, width, MAP_HEIGHT);
}
