import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { dollars } from '../core/wording.ts';
import type { Spend } from '../operations/overview-methods.ts';
import { request } from './api.ts';
import { shortDate, shortModel } from './format.ts';
import { useRepeat } from './hooks.ts';
import { Back, Empty, Failure } from './parts.tsx';

const RANGES = [7, 30, 90];
const REFRESH_MS = 5000;
const COLOURS = 6;
const GRID_LINES = 4;
const DATE_LABELS = 6;

interface Day {
  date: Date;
  charges: Spend[];
}

function sum(charges: Spend[], field: 'usd' | 'billedUsd' = 'usd'): number {
  return charges.reduce((total, charge) => total + charge[field], 0);
}

/** Today and the days before it, oldest first, with those that cost nothing too. */
function calendar(spend: Spend[], count: number): Day[] {
  const today = new Date();
  return Array.from({ length: count }, (_, position) => {
    const date = new Date(today.getFullYear(), today.getMonth(), today.getDate() - count + 1 + position);
    return { date, charges: spend.filter(({ day }) => new Date(`${day}T00:00`).getTime() === date.getTime()) };
  });
}

/** The round amount between two grid lines. */
function stepFor(highest: number): number {
  const least = highest / GRID_LINES;
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * ([1, 2, 5].find((factor) => factor * unit >= least) ?? 10);
}

function colourOf(model: string, models: string[]): string {
  return `series-${Math.min(models.indexOf(model), COLOURS - 1)}`;
}

function describeDay({ date, charges }: Day): string {
  const parts = charges.map(({ model, usd }) => `${shortModel(model)} ${dollars(usd)}`);
  return `${shortDate(date)}: ${dollars(sum(charges))}${parts.length > 0 ? ` (${parts.join(', ')})` : ''}`;
}

function Chart({ days, models }: { days: Day[]; models: string[] }): JSX.Element {
  const [pointed, setPointed] = useState<number>();
  const highest = Math.max(...days.map(({ charges }) => sum(charges)));
  const step = stepFor(highest);
  const steps = Math.ceil(highest / step);
  const labelEvery = Math.ceil(days.length / DATE_LABELS);
  const day = days[pointed ?? -1] ?? days.at(-1);
  return (
    <figure class="card">
      <figcaption>{day && describeDay(day)}</figcaption>
      <div class="chart" onPointerLeave={() => setPointed(undefined)}>
        {Array.from({ length: steps + 1 }, (_, line) => (
          <div class="grid-line" style={{ bottom: `${(line / steps) * 100}%` }} aria-hidden="true">
            <span>{dollars(line * step)}</span>
          </div>
        ))}
        {days.map(({ date, charges }, position) => (
          <div
            class="bar"
            role="img"
            aria-label={describeDay({ date, charges })}
            tabIndex={charges.length > 0 ? 0 : undefined}
            onPointerEnter={() => setPointed(position)}
            onFocus={() => setPointed(position)}
          >
            {models.map((model) => (
              <div
                class={colourOf(model, models)}
                style={{
                  height: `${(sum(charges.filter((charge) => charge.model === model)) / (step * steps)) * 100}%`,
                }}
              />
            ))}
            {(days.length - 1 - position) % labelEvery === 0 && <span>{shortDate(date)}</span>}
          </div>
        ))}
      </div>
    </figure>
  );
}

function Report({ days }: { days: Day[] }): JSX.Element {
  const charges = days.flatMap((day) => day.charges);
  const total = sum(charges);
  if (total === 0) {
    return (
      <Empty icon="chart" title={`Nothing spent in ${days.length} days`}>
        <p>The cost of every turn appears here, by day and model.</p>
      </Empty>
    );
  }
  const ofModel = (name: string): Spend[] => charges.filter(({ model }) => model === name);
  const models = [...new Set(charges.map(({ model }) => model))].toSorted((a, b) => sum(ofModel(b)) - sum(ofModel(a)));
  const figures = {
    Today: sum(days.at(-1)?.charges ?? []),
    [`${days.length} days`]: total,
    'Of that, billed by the token': sum(charges, 'billedUsd'),
  };
  return (
    <>
      <dl class="figures">
        {Object.entries(figures).map(([label, usd]) => (
          <div class="card">
            <dt>{label}</dt>
            <dd>{dollars(usd)}</dd>
          </div>
        ))}
      </dl>
      <Chart days={days} models={models} />
      <div class="card">
        <table class="by-model">
          <tr>
            <th>Model</th>
            <th>Share</th>
            <th>Cost</th>
          </tr>
          {models.map((model) => (
            <tr>
              <td>
                <span class={`swatch ${colourOf(model, models)}`} /> {shortModel(model)}
              </td>
              <td>{Math.round((sum(ofModel(model)) / total) * 100) || '<1'}%</td>
              <td>{dollars(sum(ofModel(model)))}</td>
            </tr>
          ))}
        </table>
      </div>
    </>
  );
}

export function SpendView(): JSX.Element {
  const [days, setDays] = useState(30);
  const [spend, setSpend] = useState<Day[]>();
  const load = async (signal: AbortSignal): Promise<void> =>
    setSpend(calendar(await request('spend', { days }, signal), days));
  const error = useRepeat(load, REFRESH_MS, [days]);
  return (
    <>
      <header class="heading ruled">
        <Back />
        <div>
          <h1>Spend</h1>
          <p class="facts">At list prices. On a subscription, this is what the same use would have cost.</p>
        </div>
        <div class="segments" role="group" aria-label="Period">
          {RANGES.map((count) => (
            <button aria-pressed={count === days} onClick={() => setDays(count)}>
              {count} days
            </button>
          ))}
        </div>
      </header>
      <div class="pane">
        <section class="column wide spend">
          <Failure error={error} />
          {spend && <Report days={spend} />}
        </section>
      </div>
    </>
  );
}
