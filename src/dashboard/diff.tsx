import { parsePatch, type StructuredPatch } from 'diff';
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { printable } from '../core/wording.ts';
import { counted } from './format.ts';

const OPEN_FILES = 20;
const PAGE_LINES = 500;
const KINDS: Record<string, Line['kind']> = { '+': 'added', '-': 'removed', ' ': 'same' };

interface Line {
  kind: 'added' | 'removed' | 'same' | 'remark';
  text: string;
  before?: number;
  after?: number;
}

function linesOf({ hunks }: StructuredPatch): Line[] {
  // A carriage return is shown only where lines differ in having one.
  const isCrlf = hunks.every(({ lines }) => lines.every((text) => text.endsWith('\r') || text.startsWith('\\')));
  return hunks.flatMap(({ oldStart, newStart, lines }, position) => {
    let [before, after] = [oldStart, newStart];
    const numbered = lines.map((text): Line => {
      const kind = KINDS[text.charAt(0)] ?? 'remark';
      return {
        kind,
        text: isCrlf ? text.replace(/\r$/, '') : text,
        before: kind === 'same' || kind === 'removed' ? before++ : undefined,
        after: kind === 'same' || kind === 'added' ? after++ : undefined,
      };
    });
    return position === 0 ? numbered : [{ kind: 'remark', text: '⋯' }, ...numbered];
  });
}

function labelsOf({ isCreate, isDelete, isBinary, oldMode, newMode }: StructuredPatch): string[] {
  const mode = isDelete ? oldMode : newMode;
  return [
    isCreate && 'new',
    isDelete && 'deleted',
    isBinary && 'binary',
    mode === '120000' && 'link',
    mode === '100755' && 'executable',
    mode === '100644' && oldMode === '100755' && 'no longer executable',
  ].filter((label) => typeof label === 'string');
}

function FileDiff({ file, startsOpen }: { file: StructuredPatch; startsOpen: boolean }): JSX.Element {
  const lines = useMemo(() => linesOf(file), [file]);
  const [isOpen, setOpen] = useState(startsOpen);
  const [shown, setShown] = useState(PAGE_LINES);
  const count = (wanted: Line['kind']): number => lines.filter(({ kind }) => kind === wanted).length;
  const path = (file.isDelete ? file.oldFileName : file.newFileName)?.replace(/^[ab]\//, '') ?? '';
  return (
    <details class="file" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <span class="file-path">{printable(path)}</span>
        {labelsOf(file).map((label) => (
          <span class="pill">{label}</span>
        ))}
        <span class="plus">+{count('added')}</span>
        <span class="minus">−{count('removed')}</span>
      </summary>
      {isOpen &&
        lines.slice(0, shown).map(({ kind, text, before, after }) => (
          <div class={`line ${kind}`}>
            <span>{before}</span>
            <span>{after}</span>
            <code>{printable(text)}</code>
          </div>
        ))}
      {lines.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown * 4)}>
          Show more ({counted(lines.length - shown, 'line')} not shown)
        </button>
      )}
    </details>
  );
}

function filesOf(patch: string): StructuredPatch[] | undefined {
  try {
    return parsePatch(patch);
  } catch {
    // Masking a key that spans lines leaves a patch whose counts are off. It must be readable all the same.
    return undefined;
  }
}

export function Diff({ patch }: { patch: string }): JSX.Element {
  return useMemo(
    () => (
      <div class="diff">
        {filesOf(patch)?.map((file, position) => <FileDiff file={file} startsOpen={position < OPEN_FILES} />) ?? (
          <pre>{printable(patch)}</pre>
        )}
      </div>
    ),
    [patch],
  );
}
