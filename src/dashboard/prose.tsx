// The little Markdown that makes an answer readable. It yields text and a fixed set of elements: no HTML, link or image.
import type { ComponentChild, JSX } from 'preact';
import { useMemo } from 'preact/hooks';

const SPANS = /(`[^`\n]+`|\*\*[^*\n]+\*\*)/;
const FENCE = /^\s*(`{3,}|~{3,})[^`]*$/;

type Kind = 'code' | 'table' | 'heading' | 'item' | 'text';

interface Block {
  kind: Kind;
  lines: string[];
}

export function inline(text: string): ComponentChild[] {
  return text.split(SPANS).map((part, position) => {
    if (position % 2 === 0) return part;
    return part.startsWith('`') ? <code>{part.slice(1, -1)}</code> : <strong>{inline(part.slice(2, -2))}</strong>;
  });
}

function kindOf(line: string): Kind {
  if (/^#{1,6} /.test(line)) return 'heading';
  if (/^\|.*\|\s*$/.test(line)) return 'table';
  return /^\s*(?:[-*]|\d+\.) /.test(line) ? 'item' : 'text';
}

function blocksOf(text: string): Block[] {
  const blocks: Block[] = [];
  let open: Block | undefined;
  let fence: string | undefined;
  for (const line of text.split(/\r?\n/)) {
    if (fence) {
      if (line.trim().startsWith(fence)) fence = open = undefined;
      else open?.lines.push(line);
      continue;
    }
    fence = FENCE.exec(line)?.[1];
    const kind = fence ? 'code' : kindOf(line);
    if (!line.trim()) open = undefined;
    else if (open?.kind === kind && (kind === 'text' || kind === 'table')) open.lines.push(line);
    else blocks.push((open = { kind, lines: fence ? [] : [line] }));
  }
  return blocks;
}

function table(lines: string[]): JSX.Element {
  const rows = lines
    .filter((line) => !/^[\s|:-]+$/.test(line))
    .map((line) =>
      line
        .trim()
        .slice(1, -1)
        .split(/(?<!\\)\|/),
    );
  return (
    <table>
      {rows.map((cells) => (
        <tr>
          {cells.map((cell) => (
            <td>{inline(cell.trim().replaceAll('\\|', '|'))}</td>
          ))}
        </tr>
      ))}
    </table>
  );
}

function element({ kind, lines }: Block): JSX.Element {
  const text = lines.join('\n');
  switch (kind) {
    case 'code':
      return <pre>{text}</pre>;
    case 'table':
      return table(lines);
    case 'heading':
      return <h3>{inline(text.replace(/^#+ /, ''))}</h3>;
    case 'item':
      return <p class="item">{inline(text.replace(/^(\s*)[-*] /, '$1•  '))}</p>;
    case 'text':
      return <p>{inline(text)}</p>;
  }
}

export function Prose({ text }: { text: string }): JSX.Element {
  return useMemo(() => <div class="prose">{blocksOf(text).map(element)}</div>, [text]);
}
